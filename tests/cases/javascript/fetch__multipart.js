export async function main(base) {
  const form = new FormData();
  form.append("note", "two\nlines");
  form.append("file", new Blob(["a,b"], { type: "text/csv" }), 'my "data".csv');
  const { headers, body } = await (await fetch(`${base}/echo`, { method: "POST", body: form })).json();
  const [type, boundary] = headers["content-type"].split("; boundary=");
  return [type, body.replaceAll(boundary, "BOUNDARY").trimEnd(), form.get("file").size];
}
