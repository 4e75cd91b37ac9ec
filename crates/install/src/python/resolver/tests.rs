use super::super::listing::{File, WASM_PLATFORM};
use super::super::requests;
use super::*;

/// Each wheel is `NAME VERSION KIND DEPENDENCY...`, where the kind is `wasm`, `pure` or `linux`.
struct Index<'a> {
    wheels: &'a [&'a str],
    listed: Vec<String>,
}

fn describe(wheel: &str) -> (File, Metadata) {
    let words: Vec<_> = wheel.split(' ').collect();
    let tags = match words[2] {
        "wasm" => format!("cp314-cp314-{WASM_PLATFORM}"),
        "pure" => "py3-none-any".to_owned(),
        _ => "cp314-cp314-manylinux1_x86_64".to_owned(),
    };
    let headers: String = words[3..].iter().map(|it| format!("Requires-Dist: {it}\n")).collect();
    (File::parse(&format!("{}-{}-{tags}.whl", words[0], words[1])).unwrap(), Metadata::parse(&headers))
}

impl Source for Index<'_> {
    fn list(&mut self, names: &[String]) -> Result<BTreeMap<String, Listing>> {
        self.listed.extend_from_slice(names);
        let mut listings = BTreeMap::<_, Listing>::new();
        for (file, _) in self.wheels.iter().map(|it| describe(it)) {
            listings.entry(file.name.clone()).or_default().add(&file);
        }
        Ok(listings)
    }

    fn metadata(&mut self, wheels: &[(String, Candidate)]) -> Result<Vec<Result<Metadata, String>>> {
        let read = |(name, candidate): &(String, Candidate)| {
            let mut all = self.wheels.iter().map(|it| describe(it));
            Ok(all.find(|(file, _)| file.name == *name && file.version == candidate.version).unwrap().1)
        };
        Ok(wheels.iter().map(read).collect())
    }

    fn may_have_better(&self, _: &str) -> bool {
        false
    }
}

/// The versions chosen, with `!` for a package that has none, and the packages that were looked up.
fn resolve_over(wheels: &[&str], installed: &[&str], before: &str, now: &str) -> (String, Vec<String>) {
    let lines = |text: &str| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    let requests = requests::merge(&requests::earlier(&lines(before)), &lines(now), &mut Vec::new());
    let installed = installed.iter().map(|it| describe(it)).map(|(file, metadata)| {
        let candidate = Candidate { origin: Origin::Installed, ..file.candidate().unwrap() };
        (file.name, Installed { candidate, metadata, condition: Condition::Intact })
    });
    let mut index = Index { wheels, listed: Vec::new() };
    let Resolution { projects, graph } = resolve(&requests, &installed.collect(), &mut index).unwrap();
    let mut shown = Vec::new();
    for (name, node) in &graph {
        let chosen = projects[name].chosen.as_ref();
        assert!(chosen.is_none_or(|it| node.allows(&it.version)), "{name} is inconsistent in {wheels:?} for {now}");
        shown.push(chosen.map_or(format!("{name}!"), |it| format!("{name}{}", it.version)));
    }
    (shown.join(" "), index.listed)
}

fn chosen(wheels: &[&str], now: &str) -> String {
    resolve_over(wheels, &[], "", now).0
}

const MODELS: &[&str] = &[
    "model 1 pure",
    "model 2 pure core==2 types>=1",
    "model 3 pure core==3 types>=1",
    "model 4 pure core==4 types>=2",
    "model 5 pure core==5 types>=3",
    "model 6 pure core==6 types>=3",
    "core 2 linux",
    "core 3 linux",
    "core 4 wasm",
    "core 5 wasm",
    "core 6 linux",
    "types 1 pure",
    "types 2 pure",
    "types 3 pure",
    "web 1 pure model<3",
    "web 2 pure model>=2,<3",
    "web 3 pure model>=2",
    "web 4 pure model>=2",
];

#[test]
fn a_package_gets_the_newest_version_whose_core_runs() {
    assert_eq!(chosen(MODELS, "model"), "core5 model5 types3");
}

#[test]
fn pins_move_to_the_lowest_pair_that_runs_and_others_only_if_they_must() {
    assert_eq!(chosen(MODELS, "model==2 core==2 types==1"), "core4 model4 types2");
    assert_eq!(chosen(MODELS, "model==2 core==2 types==3"), "core4 model4 types3");
}

#[test]
fn a_dependent_moves_up_rather_than_its_dependency_back_to_an_ancient_version() {
    assert_eq!(chosen(MODELS, "web==1 model==2"), "core4 model4 types3 web3");
    assert_eq!(chosen(MODELS, "web==2"), "core5 model5 types3 web3");
}

#[test]
fn an_unpinned_package_makes_way_for_a_pin_if_it_can_still_run() {
    assert_eq!(chosen(MODELS, "model types==2"), "core4 model4 types2");
    assert_eq!(chosen(MODELS, "model types==1"), "core5 model5 types3");
}

#[test]
fn a_missing_dependency_does_not_keep_its_dependent_out() {
    assert_eq!(chosen(&["a 1 pure", "a 2 pure gone wmill"], "a"), "a2 gone!");
}

#[test]
fn a_package_that_can_never_be_satisfied_is_left_out_alone() {
    assert_eq!(chosen(&["a 1 pure c<2", "b 1 pure c", "c 1 linux", "c 2 wasm"], "a b"), "a! b1 c2");
}

#[test]
fn of_two_packages_in_dispute_one_moves() {
    let wheels = ["a 1 pure c<2", "b 1 pure c", "b 2 pure c>=2", "c 1 pure", "c 2 pure"];
    assert_eq!(chosen(&wheels, "a b"), "a1 b1 c1");
}

#[test]
fn a_newcomer_that_cannot_share_the_folder_stays_out() {
    let wheels = ["a 1 pure c<2", "b 1 pure c>=2", "c 1 pure", "c 2 pure"];
    assert_eq!(resolve_over(&wheels, &[wheels[0], wheels[2]], "a", "b").0, "a1 b! c1");
}

#[test]
fn extras_bring_their_dependencies() {
    let wheels = ["a 1 pure a[x];extra=='all' b;extra=='x' c;extra=='y'", "b 1 pure", "c 1 pure"];
    assert_eq!(chosen(&wheels, "a[all]"), "a1 b1");
}

#[test]
fn what_is_installed_and_fits_is_not_even_looked_up() {
    let installed = [MODELS[3], MODELS[8], MODELS[12], "other 1 pure gone"];
    let (versions, listed) = resolve_over(MODELS, &installed, "model==2", "model==2 web");
    assert_eq!((&*versions, listed), ("core4 model4 other1 types2 web4", vec!["web".to_owned()]));
}

#[test]
fn a_new_pin_moves_the_installed_packages_that_bar_it() {
    let installed = [MODELS[3], MODELS[8], MODELS[12]];
    assert_eq!(resolve_over(MODELS, &installed, "model==4", "core==5").0, "core5 model5 types3");
}

#[test]
fn random_indexes_settle_on_a_consistent_set() {
    let mut state = 1_u64;
    let mut below = |bound: u64| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) % bound
    };
    let names = ["a", "b", "c", "d"];
    for _ in 0..1000 {
        let mut wheels = Vec::new();
        for (name, version) in names.iter().flat_map(|name| (1..5).map(move |version| (name, version))) {
            let mut wheel = format!("{name} {version} {}", ["pure", "pure", "linux", "wasm"][below(4) as usize]);
            for other in names {
                if let Some(operator) = ["==", ">=", "<"].get(below(10) as usize) {
                    wheel += &format!(" {other}{operator}{}", 1 + below(4));
                }
            }
            wheels.push(wheel);
        }
        let wheels: Vec<_> = wheels.iter().map(String::as_str).collect();
        let installed = [wheels[below(16) as usize]];
        let now = format!("a b=={} c=={}", 1 + below(4), 1 + below(4));
        assert!(resolve_over(&wheels, &installed, "", &now).0.starts_with('a'));
    }
}
