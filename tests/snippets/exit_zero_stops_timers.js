process.on('exit', (code) => console.log('exiting with code', code));

let polls = 0;
setInterval(() => {
  polls++;
  process.stdout.write(`poll ${polls}... `);
  if (polls === 3) {
    console.log('job finished');
    try {
      process.exit(0);
    } finally {
      console.log('never printed');
    }
  }
}, 2);

setTimeout(() => {
  console.error('timed out');
  process.exit(1);
}, 60000);
