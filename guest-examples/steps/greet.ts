type Tone = "plain" | "warm";

export async function main(name: string, tone: Tone = "plain") {
  await new Promise((resolve) => setTimeout(resolve, 1));
  return tone === "warm" ? `Lovely to see you, ${name}!` : `Hello, ${name}.`;
}
