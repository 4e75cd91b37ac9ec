export async function* main() {
  yield "one ";
  yield "two";
}
