#!/usr/bin/env node
// Packs the npm package for this machine's platform: `node/pack.mjs LIBRARY FOLDER [NOTICES...]`.
// LIBRARY is what `cargo build --release -p stepbox-node` built. It prints the path of the tarball in FOLDER.

import { execFileSync } from "node:child_process";
import { copyFileSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const source = fileURLToPath(new URL(".", import.meta.url));
const repository = join(source, "..");

const [library, folder, ...notices] = process.argv.slice(2);
if (folder === undefined) {
  console.error("usage: node/pack.mjs LIBRARY FOLDER [NOTICES...]");
  process.exit(2);
}

const manifest = JSON.parse(readFileSync(join(source, "package.json"), "utf8"));
const version = /^version = "(.*)"$/m.exec(readFileSync(join(repository, "Cargo.toml"), "utf8"))?.[1];
if (manifest.version !== version) {
  console.error(`node/package.json has the version ${manifest.version}, and Cargo.toml has ${version}`);
  process.exit(1);
}

const staging = mkdtempSync(join(tmpdir(), "stepbox-pack-"));
try {
  cpSync(join(source, "lib"), join(staging, "lib"), { recursive: true });
  copyFileSync(library, join(staging, "stepbox.node"));
  copyFileSync(join(repository, "docs/node-package.md"), join(staging, "README.md"));
  const licences = [join(repository, "LICENSE"), join(repository, "NOTICE.md"), ...notices];
  for (const file of [join(source, "index.d.ts"), ...licences]) copyFileSync(file, join(staging, basename(file)));
  // With these, npm refuses to install it where the library cannot load.
  const platform = { os: [process.platform], cpu: [process.arch] };
  writeFileSync(join(staging, "package.json"), `${JSON.stringify({ ...manifest, ...platform }, null, 2)}\n`);

  mkdirSync(folder, { recursive: true });
  const options = ["--loglevel=error", "--pack-destination", resolve(folder)];
  const tarball = execFileSync("npm", ["pack", ...options], { cwd: staging, encoding: "utf8" });
  console.log(resolve(folder, tarball.trim()));
} finally {
  rmSync(staging, { recursive: true });
}
