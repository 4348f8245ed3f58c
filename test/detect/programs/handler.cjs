const { execFileSync } = require("child_process");
const { EventEmitter } = require("events");
const fs = require("fs");

const jobs = new EventEmitter();
jobs.on("job", () => {
  execFileSync(process.execPath, ["--version"]);
});

exports.main = async () => {
  jobs.emit("job");
  await new Promise((resolve) => {
    setTimeout(() => {
      resolve(fs.existsSync(__filename));
    });
  });
};
