process.on('unhandledRejection', (reason) => {
  console.log('Unhandled rejection:', reason.message);
  setTimeout(() => {
    throw new TypeError('thrown in a timer');
  }, 1);
});

process.on('uncaughtException', (err) => {
  console.log(`Uncaught exception: ${err}`);
  setTimeout(() => console.log('still running'), 1);
});

const handledInTime = Promise.reject(new Error('handled a microtask later'));
queueMicrotask(() => handledInTime.catch((err) => console.log('Caught:', err.message)));

Promise.reject(new Error('nobody is listening'));
console.log('end of script');
