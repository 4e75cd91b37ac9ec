try {
  setTimeout(() => {
    console.log('parsing payload');
    JSON.parse('{ name: "unquoted" }');
    console.log('parsed');
  }, 1);
} catch (err) {
  console.log('never caught here', err);
}
console.log('waiting');
