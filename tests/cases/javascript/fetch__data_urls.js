const URLS = [
  "data:,a%20b%ff#part",
  "data:text/HTML;Charset=UTF-8,é",
  "data:application/json;base64,eyJhIjox fQ",
  "data:;charset=x;BASE64,YQ==",
  "data:nonsense,a,b",
  "data:text/plain;base64,*",
  "data:text/plain",
];

async function read(url) {
  const response = await fetch(url);
  return [response.status, response.headers.get("content-type"), Buffer.from(await response.bytes()).toString("hex")];
}

export const main = () => Promise.all(URLS.map((url) => read(url).catch((error) => error.name)));
