export function main() {
  setTimeout(() => {
    throw new Error("late");
  });
  return new Promise((resolve) => setTimeout(resolve, 1000));
}
