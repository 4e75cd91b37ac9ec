import fs from "fs";

export const main = () => fs.watchFile("data.csv");
