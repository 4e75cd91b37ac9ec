// Quick script: sum of the primes below 50
limit = 50
primes = []

for (i = 2; i < limit; i++) {
  if (isPrime(i)) primes.push(i)
}

function isPrime(n) {
  for (var d = 2; d * d <= n; d++) if (n % d == 0) return false
  return true
}

function sum() {
  total = 0
  for (k in arguments) total += arguments[k]
  return total
}

if (primes.length) {
  function describe() { return primes.length + " primes" }
}

var package = Object.freeze({ name: "primes", mode: 0644 })
package.name = "ignored"

console.log(describe(), "sum to", sum.apply(null, primes))
console.log(package, globalThis.limit, (function () { return this === globalThis })())
with (Math) console.log(floor(sqrt(total)))
