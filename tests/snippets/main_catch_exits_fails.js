async function loadUser(id) {
  await null;
  if (id > 2) throw new RangeError(`No user with id ${id}`);
  return { id, name: ['Ann', 'Ben'][id - 1] };
}

const main = async () => {
  for (const id of [1, 2, 3, 4]) console.log(await loadUser(id));
};

main()
  .then(() => console.log('All users loaded'))
  .catch((err) => {
    console.error('Fatal:', err.message);
    process.exit(1);
  })
  .finally(() => console.log('never printed'));
