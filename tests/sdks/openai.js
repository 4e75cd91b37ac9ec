import OpenAI from "openai";

const add = { name: "add", parameters: { type: "object" }, parse: JSON.parse, function: ({ a, b }) => a + b };

export async function main(base, stream) {
  const { completions } = new OpenAI({ baseURL: base, apiKey: "key" }).chat;
  const request = { model: "m", messages: [{ role: "user", content: "2 + 3?" }], stream };
  let said = "";
  const answer = await completions.create(request);
  if (stream) for await (const chunk of answer) said += chunk.choices[0]?.delta.content ?? "";
  else said = answer.choices[0].message.content;
  return {
    said,
    withTools: await completions.runTools({ ...request, tools: [{ type: "function", function: add }] }).finalContent(),
    refused: await completions.create(request).catch((error) => [error instanceof OpenAI.AuthenticationError, error.message]),
  };
}
