async function run() {
  console.log('connecting');
  await new Promise((resolve) => setTimeout(resolve, 5));
  const response = { data: null };
  console.log('connected');
  console.log(response.data.items.length);
}

run();
setTimeout(() => console.log('never printed'), 5000);
console.log('started');
