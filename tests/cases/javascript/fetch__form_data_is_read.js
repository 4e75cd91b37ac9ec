const shown = async ([name, value]) =>
  typeof value === "string" ? [name, value] : [name, value.name, value.type, [...(await value.bytes())].join()];

const read = (response) =>
  response.formData().then(
    (form) => Promise.all([...form].map(shown)),
    (error) => error.name,
  );

export async function main() {
  const form = new FormData();
  form.append('a "é"', "two\r\nlines");
  form.append("empty", "");
  form.append("file", new Blob([Uint8Array.of(13, 10, 45, 45, 255)], { type: "image/png" }), "a; name=b.png");
  const typed = (body, type) => new Response(body, { headers: { "content-type": type } });
  const part = '--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n';
  return Promise.all(
    [
      new Response(form),
      new Response(new URLSearchParams("a=1&a=2")),
      typed(`${part}--b--`, 'Multipart/Form-Data; boundary="b"'),
      typed(part, "multipart/form-data; boundary=b"),
      typed(`${part}--b--`, "multipart/form-data"),
      new Response("a=1"),
    ].map(read),
  );
}
