import * as aws from "@aws-sdk/client-s3";
import { getSignedUrl } from "@aws-sdk/s3-request-presigner";
import { gunzipSync, gzipSync } from "node:zlib";

export async function main(endpoint, secret) {
  const credentials = { accessKeyId: "stepbox", secretAccessKey: secret };
  const client = new aws.S3Client({ endpoint, credentials, region: "us-east-1", forcePathStyle: true });
  const send = (Command, fields) => client.send(new Command({ Bucket: "stepbox", ...fields }));
  const Key = "reports/März 1%.txt";
  await send(aws.PutObjectCommand, { Key, Body: "é,1", ContentType: "text/csv", Metadata: { owner: "ops" } });
  await send(aws.PutObjectCommand, { Key: "a.gz", Body: gzipSync("squeezed"), ContentEncoding: "gzip" });
  const object = await send(aws.GetObjectCommand, { Key });
  const squeezed = await send(aws.GetObjectCommand, { Key: "a.gz" });
  const link = await getSignedUrl(client, new aws.GetObjectCommand({ Bucket: "stepbox", Key }));
  return {
    got: [await object.Body.transformToString(), object.ContentType, object.Metadata],
    asStored: gunzipSync(await squeezed.Body.transformToByteArray()).toString(),
    listed: (await send(aws.ListObjectsV2Command, { Prefix: "reports/" })).Contents.map((it) => [it.Key, it.Size]),
    presigned: await (await fetch(link)).text(),
    deleted: (await send(aws.DeleteObjectsCommand, { Delete: { Objects: [{ Key }] } })).Deleted.length,
    missing: await send(aws.GetObjectCommand, { Key }).catch((error) => error.name),
  };
}
