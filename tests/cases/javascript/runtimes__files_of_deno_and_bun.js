const failureOf = (promise) => promise.catch((error) => `${error.name} ${error.code}`);

async function withDeno() {
  await Deno.mkdir("/tmp/a/b", { recursive: true });
  await Deno.writeTextFile("/tmp/a/note.txt", "é");
  Deno.writeTextFileSync("/tmp/a/note.txt", "!", { append: true });
  await Deno.writeFile("/tmp/a/bytes", new Blob(["xyz"]).stream());
  const entries = [];
  for await (const { name, isFile, isDirectory } of Deno.readDir("/tmp/a")) entries.push([name, isFile, isDirectory]);
  const seen = {
    entries,
    text: await Deno.readTextFile("/tmp/a/note.txt"),
    bytes: `${Deno.readFileSync("/tmp/a/bytes")}`,
    size: (await Deno.stat("/tmp/a/note.txt")).size,
    temporary: Deno.statSync(await Deno.makeTempFile({ suffix: ".csv" })).isFile,
    exists: await failureOf(Deno.writeTextFile("/tmp/a/note.txt", "", { createNew: true })),
    uncreated: await failureOf(Deno.writeTextFile("/tmp/a/other", "", { create: false })),
    notEmpty: await failureOf(Deno.remove("/tmp/a")),
  };
  await Deno.remove("/tmp/a/b");
  await Deno.remove("/tmp/a", { recursive: true });
  return { ...seen, isGone: await Deno.stat("/tmp/a").catch((error) => error instanceof Deno.errors.NotFound) };
}

async function withBun() {
  const file = Bun.file("/tmp/new/data.json");
  const before = [await file.exists(), file.size, await failureOf(file.text())];
  const written = await Bun.write(file, '{"a":"é"}');
  await Bun.write("/tmp/copy", file);
  await Bun.write("/tmp/reply", new Response("reply"));
  const seen = {
    before,
    after: [written, await file.exists(), file.size, file.type, await file.json(), await file.slice(1, 4).text()],
    copies: [await Bun.file("/tmp/copy").text(), await Bun.file("/tmp/reply").text()],
    asBody: await new Response(file).text(),
  };
  await file.delete();
  return { ...seen, isGone: !(await file.exists()) };
}

export const main = async () => [await withDeno(), await withBun()];
