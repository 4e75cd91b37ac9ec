import fs from "fs";

export const main = () => fs.createReadStream("data.csv");
