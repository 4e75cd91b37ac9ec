//! Where cryptography meets seeds, images and replays. The results are tested in `tests/cases`.

use serde_json::{Value, json};
use stepbox::{Language, RunOptions, Step};

use crate::alone::command;
use crate::support::{EXECUTOR, folder, result};

/// Each kind of query that takes a seed, at the top level, where an image could hold the outcome.
const DRAWS: &str = r"
import { constants, generateKeyPairSync, publicEncrypt, sign } from 'node:crypto';
const rsa = generateKeyPairSync('rsa', { modulusLength: 512 }).privateKey;
const ec = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey;
const drawn = [
  rsa.export({ format: 'jwk' }).d,
  ec.export({ type: 'pkcs8', format: 'pem', cipher: 'aes-128-cbc', passphrase: 'word' }),
  sign('sha1', 'text', { key: rsa, padding: constants.RSA_PKCS1_PSS_PADDING }).toString('hex'),
  publicEncrypt(rsa, 'text').toString('hex'),
];
export const main = () => drawn;
";

#[tokio::test]
async fn keys_are_new_in_each_run_unless_it_has_a_seed() {
    let mut options = RunOptions::default();
    let prepared = EXECUTOR.prepare(&Step::new(Language::JavaScript, DRAWS), &options).await.unwrap();
    let draw = async |options: &RunOptions| -> Value { result(&prepared.run("{}", options).await) };
    let (first, second) = (draw(&options).await, draw(&options).await);
    assert!((0..4).all(|index| first[index] != second[index]), "{first}");
    options.seed = Some(1);
    assert_eq!(draw(&options).await, draw(&options).await);
}

#[test]
fn a_replay_makes_the_same_keys_for_the_same_fuel() {
    let root = folder(&[("draws.js", DRAWS)]);
    let run = command(&root, "run draws.js --record --json").json(0);
    let replay = command(&root, "runs replay last --json").json(0);
    assert_eq!((&replay["result"], &replay["differences"]), (&run["result"], &json!([])));
    assert_eq!(replay["usage"]["fuel"], run["usage"]["fuel"]);
}
