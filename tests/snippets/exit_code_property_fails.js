const isPalindrome = (s) => s === [...s].reverse().join('');

const cases = [['level', true], ['Racecar', true], ['hello', false]];
for (const [input, expected] of cases) {
  const ok = isPalindrome(input) === expected;
  console.log(`${ok ? 'PASS' : 'FAIL'} ${input}`);
  if (!ok) process.exitCode = 1;
}

setTimeout(() => console.log('exitCode does not stop pending work'), 1);
