import fs from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { promisify } from "node:util";

function codeOf(action) {
  try {
    return action();
  } catch (error) {
    return error.code;
  }
}

export async function main() {
  const root = fs.mkdtempSync(path.join(tmpdir(), "case-"));
  const [folder, file] = [`${root}/a/b`, `${root}/a/b/é.txt`];
  fs.mkdirSync(folder, { recursive: true });
  await writeFile(file, "héllo");
  fs.appendFileSync(file, Buffer.from(" there"));
  fs.copyFileSync(file, `${root}/copy`);
  fs.renameSync(`${root}/copy`, `${root}/moved`);
  const [descriptor, part] = [fs.openSync(`${root}/moved`, "r+"), Buffer.alloc(3)];
  fs.writeSync(descriptor, "J", 0);
  fs.readSync(descriptor, part, 0, 3, null);
  fs.closeSync(descriptor);
  fs.writeFileSync(`${root}/large`, Buffer.alloc(5_000_000));
  const seen = {
    read: [await readFile(file, "utf8"), await promisify(fs.readFile)(file, { encoding: "hex" }), `${part}`],
    large: fs.readFileSync(`${root}/large`).length,
    stat: [fs.statSync(file).size, fs.statSync(file).isFile(), fs.statSync(folder).isDirectory()],
    listed: fs.readdirSync(root, { recursive: true }).sort(),
    typed: fs.readdirSync(root, { withFileTypes: true }).map((entry) => [entry.name, entry.isFile()]),
    real: fs.realpathSync(`${folder}/../b`).endsWith("/a/b"),
    errors: [
      codeOf(() => fs.readFileSync(`${root}/absent`)),
      codeOf(() => fs.readFileSync(folder)),
      codeOf(() => fs.writeFileSync(file, "", { flag: "wx" })),
      codeOf(() => fs.rmdirSync(folder)),
      codeOf(() => fs.readdirSync(file)),
    ],
  };
  fs.rmSync(root, { recursive: true });
  return { ...seen, remains: fs.existsSync(root) };
}
