import { createClient } from "@supabase/supabase-js";

export async function main(base) {
  const client = createClient(base, "anon-key");
  const { data, error } = await client.from("notes").insert({ body: "é" }).select("id");
  const realtime = await Promise.try(() => client.realtime.connect()).catch((error) => error.message);
  return { data, error, realtime };
}
