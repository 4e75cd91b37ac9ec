let runs = 0;

function main(label = 'no label') {
  runs += 1;
  console.log(`main ran (${label}), run #${runs}`);
  let remaining = 3;
  const timer = setInterval(() => {
    console.log(`T-${remaining}`);
    if (--remaining === 0) {
      clearInterval(timer);
      console.log('Liftoff! 🚀');
    }
  }, 5);
}

setTimeout(main, 10, 'from a timer');
console.log('scheduled');
