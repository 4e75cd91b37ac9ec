//! Runs one module of a flow alone, on a state that is put together for it.

use std::collections::BTreeSet;

use crate::run::top_scope;
use crate::scope::Scope;
use crate::{Action, Code, Definition, End, Halt, Host, Json, Module, Need, Notice, Runner, State, Transform};

/// What is known of the run around a module.
#[derive(Clone, Debug)]
pub struct Given {
    /// What its expressions can read.
    pub state: State,
    /// The state is the one that a real run had there, so whatever it lacks was really missing.
    pub is_complete: bool,
    /// The iteration of each loop around it, outermost first. By default the first.
    pub iterations: Vec<usize>,
    /// `flow_env`, which a nested flow may have from its caller.
    pub env: Option<Json>,
    /// An object of arguments that go straight to it.
    pub args: Json,
}

/// Where an argument came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ArgumentSource {
    /// The caller gave it.
    Given,
    /// It is written in the flow.
    Static,
    /// This expression, which reads these names, computed it.
    Expression(String, Vec<String>),
}

impl Given {
    /// Where the argument `name` of `module` comes from.
    pub fn source_of(&self, module: &Module, name: &str) -> ArgumentSource {
        match module.step().and_then(|step| step.inputs.get(name)).filter(|_| self.args.get(name).is_none()) {
            Some(Transform::Code(code)) => {
                let spell = |read: &stepbox_source::Read| match &read.key {
                    Some(key) => format!("{}.{key}", read.name),
                    None => read.name.clone(),
                };
                ArgumentSource::Expression(code.text().to_owned(), code.reads().iter().map(spell).collect())
            }
            Some(_) => ArgumentSource::Static,
            None => ArgumentSource::Given,
        }
    }

    /// The expressions of `module` that will be evaluated.
    fn codes<'a>(&self, module: &'a Module) -> Vec<&'a Code> {
        match module.step() {
            Some(step) => {
                let evaluated = step.inputs.iter().filter(|(name, _)| self.args.get(name).is_none());
                evaluated.filter_map(|(_, transform)| transform.code()).collect()
            }
            None => module.input_codes(),
        }
    }
}

/// The module just before `module` in its list.
fn predecessor<'a>(flow: &'a Definition, module: &Module) -> Option<&'a Module> {
    let lists = flow.all_modules().into_iter().flat_map(Module::bodies).chain([&*flow.modules]);
    lists.flat_map(|list| list.windows(2)).find(|pair| pair[1].label == module.label).map(|pair| &pair[0])
}

/// The ids of the earlier steps whose results `module` can read.
pub fn results_read<'a>(flow: &'a Definition, module: &Module) -> Vec<&'a str> {
    let inside = module.with_inner();
    let reads: Vec<_> = inside
        .iter()
        .flat_map(|inner| [inner.codes_before(), inner.codes_after()])
        .flatten()
        .flat_map(Code::reads)
        .collect();
    let looks_back = matches!(module.action, Action::Identity)
        || reads.iter().any(|read| ["previous_result", "result", "error"].contains(&&*read.name));
    let is_read = |other: &&Module| {
        let named =
            reads.iter().any(|read| read.name == "results" && read.key.as_deref().is_none_or(|id| *id == *other.id));
        named || (looks_back && predecessor(flow, module).is_some_and(|before| before.label == other.label))
    };
    let others = flow
        .all_modules()
        .into_iter()
        .filter(|other| module.step().is_some() || inside.iter().all(|inner| inner.label != other.label));
    others.filter(is_read).map(|other| &*other.id).collect()
}

fn is_iteration(key: &str) -> bool {
    key == "iter" || key.starts_with("iter_parent")
}

impl Given {
    /// What `own` (the expressions of `module`) and `inner` (those inside it) need and lack.
    fn needs(&self, flow: &Definition, module: &Module, own: &[&Code], inner: &[&Code]) -> BTreeSet<Need> {
        let (State { input, results, previous, approval }, inside) = (&self.state, module.with_inner());
        let is_handler = flow.failure.as_ref().is_some_and(|handler| handler.label == module.label);
        let required =
            |key: &str| flow.schema["required"].as_array().is_some_and(|names| names.iter().any(|name| name == key));
        let codes = own.iter().map(|code| (code, true)).chain(inner.iter().map(|code| (code, false)));
        let reads = codes.flat_map(|(code, is_own)| code.reads().iter().map(move |read| (read, is_own)));
        let need = |(read, is_own): (&stepbox_source::Read, bool)| match (read.name.as_str(), read.key.as_deref()) {
            _ if self.is_complete => None,
            ("results", Some(id)) => {
                // A step that runs later in a loop has no result in the first iteration either.
                let all = flow.all_modules();
                let position = |label: &str| all.iter().position(|module| *module.label == *label);
                let is_upstream = position(id).is_some_and(|at| Some(at) < position(&module.label));
                let is_own_work = inside.iter().any(|module| *module.id == *id);
                let needed = (is_upstream || !read.may_be_missing) && position(id).is_some();
                (needed && !is_own_work && !results.contains_key(id)).then(|| Need::Result(id.to_owned()))
            }
            ("flow_input", Some(key)) if input.get(key).is_none() => {
                let is_optional = read.may_be_missing || flow.schema["properties"].get(key).is_some();
                let is_made_inside = is_iteration(key) && !is_own;
                (required(key) || !(is_optional || is_made_inside)).then(|| Need::Input(key.to_owned()))
            }
            ("previous_result" | "error", _) if is_own && is_handler => {
                previous.get("error").is_none().then_some(Need::Error)
            }
            ("previous_result" | "result" | "error", _) if is_own => {
                let before = predecessor(flow, module).filter(|before| !results.contains_key(&before.id));
                before.map(|before| Need::Result(before.id.to_string()))
            }
            ("resume" | "resumes", _) if is_own && approval.is_none() => {
                predecessor(flow, module).and_then(|before| before.suspend.as_ref()).map(|_| Need::Answer)
            }
            _ => None,
        };
        reads.filter_map(need).collect()
    }

    fn look_back(&mut self, flow: &Definition, module: &Module) {
        if let Some(result) = predecessor(flow, module).and_then(|before| self.state.results.get(&before.id)) {
            self.state.previous = result.clone();
        }
    }
}

impl<H: Host> Runner<'_, H> {
    /// Runs the last module of `lineage` once, without its mock, retries, skips, stops and waits.
    /// Also gives its arguments. If it reads something that is not known, nothing runs.
    /// `outer` is what comes before the module's label in its address.
    pub async fn run_single(
        &self,
        flow: &Definition,
        lineage: &[&Module],
        outer: &str,
        mut given: Given,
    ) -> Result<Result<(End, Option<Json>), BTreeSet<Need>>, Halt> {
        let Some((module, holders)) = lineage.split_last() else { return Ok(Err(BTreeSet::new())) };
        let own = given.codes(module);
        let inside = module.with_inner().into_iter().skip(1).filter(|inner| inner.mock.is_none());
        let inner: Vec<_> = inside.flat_map(|inner| [inner.codes_before(), inner.codes_after()]).flatten().collect();
        let reads_iteration =
            own.iter().chain(&inner).flat_map(|code| code.reads()).any(|read| match read.name.as_str() {
                "flow_input" => read.key.as_deref().is_none_or(is_iteration),
                // The first step of a body follows its input.
                "previous_result" => predecessor(flow, module).is_none(),
                _ => false,
            });
        if reads_iteration && given.state.input.get("iter").is_none() {
            for (depth, holder) in holders.iter().filter(|holder| holder.is_loop()).enumerate() {
                let index = given.iterations.get(depth).copied().unwrap_or(0);
                match self.item_of(flow, holder, index, &mut given).await? {
                    Ok(item) => given.state.input = given.state.input_for_iteration(index, item),
                    Err(needs) => return Ok(Err(needs)),
                }
                given.state.previous = given.state.input.clone();
            }
        }
        given.look_back(flow, module);
        let mut needs = given.needs(flow, module, &own, &inner);
        if matches!(module.action, Action::Identity) && !given.is_complete {
            let before = predecessor(flow, module).filter(|before| !given.state.results.contains_key(&before.id));
            needs.extend(before.map(|before| Need::Result(before.id.to_string())));
        }
        if !needs.is_empty() {
            return Ok(Err(needs));
        }

        let mut scope = Scope { address: outer.to_owned(), env: given.env, ..top_scope(flow, given.state) };
        let place = scope.place(module);
        let args = match module.step() {
            None => None,
            Some(_) if flow.is_preprocessor(module) => {
                let given = given.args.fields().map(|(name, value)| (name.into_owned(), value));
                Some(Ok(scope.state.input.with_fields(given.collect())))
            }
            Some(step) => Some(self.arguments(step, &place, &scope, Some(&given.args)).await?),
        };
        match args.transpose() {
            Ok(args) => self.try_once(&place, &mut scope, args.as_ref()).await.map(|end| Ok((end, args))),
            Err(error) => {
                let end = End::of(Err(error), module);
                self.host.notice(Notice::Began { place: &place, args: None })?;
                self.host.notice(Notice::Ended { place: &place, end: &end, skipped: false, mocked: false })?;
                Ok(Ok((end, None)))
            }
        }
    }

    /// `flow_input.iter.value` in one iteration of the loop `holder`.
    async fn item_of(
        &self,
        flow: &Definition,
        holder: &Module,
        index: usize,
        given: &mut Given,
    ) -> Result<Result<Json, BTreeSet<Need>>, Halt> {
        let Action::For { iterator, .. } = &holder.action else { return Ok(Ok(Json::of(&index))) };
        given.look_back(flow, holder);
        let mut needs = given.needs(flow, holder, iterator.code().as_slice(), &[]);
        if needs.is_empty() {
            let scope = Scope { env: given.env.clone(), ..top_scope(flow, given.state.clone()) };
            let items = self.items(iterator, &scope.place(holder), &scope).await?.map_err(Halt::Aborted)?;
            if let Some(item) = items.item(index) {
                return Ok(Ok(item));
            }
            needs.insert(Need::Iteration(holder.id.to_string(), index));
        }
        needs.insert(Need::Input("iter".to_owned()));
        Ok(Err(needs))
    }
}
