import axios from "axios";

export async function main(base) {
  const client = axios.create({ baseURL: base, auth: { username: "user", password: "pass" } });
  const { data } = await client.post("/echo", { a: 1 }, { params: { q: "x" } });
  return {
    sent: [data.method, data.path, data.body, data.headers["content-type"], data.headers.authorization],
    missing: await client.get("/status/404").catch((error) => error.response.status),
    slow: await client.get("/slow", { timeout: 20 }).catch((error) => error.isAxiosError),
  };
}
