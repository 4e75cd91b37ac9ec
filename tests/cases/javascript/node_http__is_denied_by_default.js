import https from "node:https";

export const main = () => new Promise((resolve) => https.get("https://api.example.com/", resolve));
