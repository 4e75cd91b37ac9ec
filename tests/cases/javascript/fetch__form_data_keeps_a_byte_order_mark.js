async function read(body, type) {
  const form = await new Response(body, { headers: { "content-type": type } }).formData();
  return [...form].flat().map(encodeURIComponent);
}

export const main = () =>
  Promise.all([
    read("\ufeffa=\ufeff1", "application/x-www-form-urlencoded"),
    read('--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n\ufeff1\r\n--b--', "multipart/form-data; boundary=b"),
  ]);
