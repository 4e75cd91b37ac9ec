import { createClient } from "@supabase/supabase-js";

// The server answers each request with itself.
export async function main(base) {
  const client = createClient(base, "anon-key");
  const { data: inserted } = await client.from("notes").insert({ body: "é" }).select("id");
  const { data: invoked } = await client.functions.invoke("greet", { body: { name: "x" } });
  const { data: downloaded } = await client.storage.from("files").download("a.txt");
  await client.storage.from("files").upload("a.txt", new Blob(["uploaded"]));
  await client.auth.signInWithPassword({ email: "user@example.com", password: "p" });
  return {
    inserted: [inserted.path, inserted.body, inserted.headers.apikey],
    invoked: [invoked.path, invoked.body],
    downloaded: JSON.parse(await downloaded.text()).path,
    realtime: await Promise.try(() => client.realtime.connect()).catch((error) => error.message),
  };
}
