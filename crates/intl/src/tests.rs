//! What a hostile guest may send. Right answers are tested against Node, in `tests/cases`.

use serde_json::{Value, json};

use crate::text::stream_safe;
use crate::{Query, cldr};

fn answer(query: &Value, attachment: &[u8]) -> (Result<String, String>, u64) {
    let mut fuel = 0;
    let reply = serde_json::from_str::<Query>(&query.to_string()).map_err(|error| error.to_string());
    let reply = reply.and_then(|query| query.answer(attachment, &mut fuel));
    (reply.map(|bytes| String::from_utf8(bytes).unwrap()), fuel)
}

struct Random(u64);

impl Random {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        choices[(self.0 >> 33) as usize % choices.len()].clone()
    }

    fn word(&mut self, words: &str) -> String {
        self.pick(&words.split(' ').collect::<Vec<_>>()).to_owned()
    }

    fn flag(&mut self) -> bool {
        self.pick(&[true, false])
    }

    fn number(&mut self) -> String {
        let (huge, tiny) = ("9".repeat(15_990), format!("0.{}", "9".repeat(15_990)));
        let digits = self.word(&format!("0 -0 1 -1.5 999999.5 NaN -Infinity -- . é  {huge} {tiny}"));
        digits + &self.word("    e+308 e-324 e16000 e-16000 e-32768 e99999 e")
    }

    fn number_format(&mut self, locale: &str) -> Value {
        let mut counts = || self.pick(&[None, Some((0, 0)), Some((1, 3)), Some((255, 0)), Some((255, 255))]);
        let (fraction, significant) = (counts(), counts());
        let symbol = json!({ "text": self.word("$  ¤-%"), "startsWithLetter": self.flag(), "endsWithLetter": true });
        let currency = json!({
            "code": self.word("USD EUR CVE usd é/ "), "symbol": self.flag().then_some(symbol),
            "accounting": self.flag(),
        });
        json!({
            "locale": locale, "numberingSystem": self.word("latn latn latn arab mathbold é"),
            "notation": self.word("standard scientific engineering compactShort compactLong"),
            "grouping": self.word("auto always min2 never"), "signDisplay": self.word("auto always exceptZero"),
            "scale": self.pick(&[0, 2, -128, 127]), "percentSign": self.flag().then_some("%"),
            "currency": self.flag().then_some(currency),
            "digits": {
                "integer": self.pick(&[0, 1, 255]), "fraction": fraction, "significant": significant,
                "lessPrecision": self.flag(), "increment": self.pick(&[1, 1, 25, 5000, 50_000, 0]),
                "mode": self.word("ceil floor expand halfEven halfExpand"), "stripIfInteger": self.flag(),
            },
        })
    }

    /// The fields of all operations, of which each reads its own.
    fn query(&mut self, operation: &str, locales: &[&str]) -> Value {
        let keywords = "   -u-co-phonebk-kn -u-nu-roman-ca-hebrew -u-nu-arab-kf-upper -u-rg-zzzzzz-fw-x1x -t-en-x-a -";
        let locale = self.pick(locales).to_owned() + &self.word(keywords);
        let fields = "G GGGGG y yy yyyyyy M MMM LLLLL MMMMMM E ccc c cccccc dd h K m ss z zzzz O OO OOOO v vvvv ' ";
        let zones =
            [json!("UTC"), json!("America/Nuuk"), json!("Etc/GMT+12"), json!("?"), json!(-86_399), json!(i32::MIN)];
        let times = [0, -1, 8_640_000_000_000_000, -8_640_000_000_000_000, -62_198_755_200_000, i64::MIN];
        let kind = self.word("language region script currency");
        json!({
            "operation": operation, "format": self.number_format(&locale), "locale": locale,
            "section": self.word("dates digits "), "key": self.word("de timeZone unit é"),
            "name": self.word("utc Asia/Kolkata ../x "), "currency": self.word("JPY é "),
            "calendar": self.word("gregory buddhist persian"), "zone": self.pick(&zones), "time": self.pick(&times),
            "fields": [self.word(fields), self.word(fields)], "parts": self.flag(), "ordinal": self.flag(),
            "values": vec![self.number(); self.pick(&[0, 1, 2])], "unit": self.word("day quarter eon"),
            "style": self.word("long short narrow"), "past": self.flag(),
            "offset": self.pick(&[None, Some(-128), Some(1)]),
            "kind": self.word("conjunction disjunction unit"),
            "items": vec![self.word("i 8 é "); self.pick(&[0, 2, 4, 5])],
            "subject": { "kind": kind, "code": self.word("de zh-Hant-1996 US Latn USD é "), "dialect": self.flag() },
            "sensitivity": self.word("base case variant"), "ignorePunctuation": self.flag(),
            "granularity": self.word("grapheme word sentence"), "upper": self.flag(),
        })
    }

    fn text(&mut self) -> Vec<u8> {
        let pieces = "a İ ά ch . 1 ก ไก่ 日本 ក \u{301} \u{f71} \u{200d} 🇸 👩 \0 \r\n \u{fdfa} \u{10ffff}";
        let mut text: Vec<u8> = (0..self.pick(&[0, 1, 30])).flat_map(|_| self.word(pieces).into_bytes()).collect();
        text.extend(self.pick(&[&b""[..], b"", b"", b"\xed\xa0\x80", b"\xf0\x9f"]));
        text
    }
}

#[test]
fn hostile_queries_do_not_panic_and_repeat_their_answers_and_fuel() {
    let operations = "cldr canonicalize resolve_locale locale_info supported_values time_zone calendar_patterns \
        format_date currency_digits format_number plural_categories plural relative_time list display_name \
        collator_defaults sort_key segment change_case";
    let locales: Vec<_> = cldr::keys("dates").collect();
    let mut random = Random(17);
    for operation in operations.split(' ') {
        let has_number = matches!(operation, "format_number" | "relative_time");
        let rounds = if operation.starts_with("format") { 1500 } else { 200 };
        let mut answered = 0;
        for _ in 0..rounds {
            let query = random.query(operation, &locales);
            let attachment = if has_number { random.number().into_bytes() } else { random.text() };
            let outcome = answer(&query, &attachment);
            assert_eq!(outcome, answer(&query, &attachment), "{query}");
            if outcome.0.is_ok() {
                assert!(outcome.1 > 0, "{operation} was free");
                answered += 1;
            }
        }
        assert!(answered >= rounds / 20, "only {answered} queries of {operation} got past its checks");
    }
}

#[test]
fn input_beyond_a_limit_is_refused_by_name() {
    let mut random = Random(1);
    for (operation, size, limit) in [
        ("sort_key", 300_000, "262144 bytes"),
        ("change_case", 300_000, "262144 bytes"),
        ("segment", 100_000, "98304 bytes"),
        ("format_number", 20_000, "16000 bytes"),
    ] {
        let mut query = random.query(operation, &["en"]);
        query["locale"] = json!("en");
        query["format"]["locale"] = json!("en");
        query["format"]["currency"] = Value::Null;
        let (reply, fuel) = answer(&query, &vec![b'1'; size]);
        assert!(reply.unwrap_err().contains(limit), "{operation}");
        assert!(fuel > size as u64);
    }
}

#[test]
fn long_runs_of_combining_marks_are_broken_up_or_refused() {
    let marked = |count| format!("α{}", "\u{301}".repeat(count));
    assert_eq!(stream_safe(&marked(30)), marked(30));
    assert_eq!(stream_safe(&marked(91)).matches('\u{34f}').count(), 3);
    let query = json!({ "operation": "change_case", "locale": "el", "upper": true });
    assert!(answer(&query, marked(30).as_bytes()).0.is_ok());
    assert!(answer(&query, marked(31).as_bytes()).0.unwrap_err().contains("30 combining marks"));
}
