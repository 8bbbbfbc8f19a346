// Reports which of the project's files this process writes.
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { emit, projectPath } = require("./plan.cjs");
const tap = require("./tap.cjs");

// Each of these functions changes the files at these positions of its arguments.
const CHANGES = {
  appendFile: [0],
  copyFile: [1],
  createWriteStream: [0],
  rename: [0, 1],
  rm: [0],
  symlink: [1],
  truncate: [0],
  unlink: [0],
  writeFile: [0],
};
const reported = new Set();

function report(path) {
  if (typeof path !== "string" && !path?.href) return;
  const file = projectPath(String(path));
  if (!file || /^\.\.|node_modules\//.test(file) || reported.has(file)) return;
  reported.add(file);
  emit("OpenedFile", { file, use: "written" });
}

for (const [name, positions] of Object.entries(CHANGES)) {
  const action = (...given) => positions.forEach((position) => report(given[position]));
  tap(fs, name, action);
  tap(fs, `${name}Sync`, action);
  tap(fs.promises, name, action);
}
syncBuiltinESMExports();
