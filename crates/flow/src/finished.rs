//! What a host must know of a flow to go on from steps that finished in another run.

use indexmap::IndexMap;

use crate::{Action, Code, Definition, Json, Module, Transform};

fn reads_answer(code: &Code) -> bool {
    code.reads().iter().any(|read| matches!(&*read.name, "resume" | "resumes"))
}

impl Definition {
    /// Whether its steps share a folder.
    pub fn shares_folder(&self) -> bool {
        self.same_worker
    }
}

impl Module {
    /// Whether the flow goes on after a failure of this module, or of its iteration or branch `index`.
    pub fn tolerates_failure(&self, index: Option<usize>) -> bool {
        self.continue_on_error
            || match (&self.action, index) {
                (Action::For { skip_failures, .. } | Action::While { skip_failures, .. }, Some(_)) => *skip_failures,
                (Action::All { branches, .. }, Some(index)) => branches.get(index).is_some_and(|it| it.skip_failure),
                _ => false,
            }
    }

    /// Whether the flow goes on if the approval after this module is refused or expires.
    pub fn tolerates_refusal(&self) -> bool {
        self.suspend.as_ref().is_some_and(|suspend| suspend.continue_if_refused)
    }

    /// Whether it reads the answer to an approval before it.
    pub fn reads_answer(&self) -> bool {
        self.codes_before().into_iter().any(reads_answer)
    }

    /// All that it reads of that answer, if the arguments that it got show this. They do where each expression
    /// that reads the answer is an argument, and is only `resume` or `resume.NAME`.
    pub fn answer_in(&self, args: &Json) -> Option<Json> {
        let (mut whole, mut fields, mut explained) = (None, IndexMap::new(), 0);
        for (name, transform) in &self.step()?.inputs {
            let Transform::Code(code) = transform else { continue };
            let path = code.parsed.as_ref().ok().and_then(|expression| expression.path.as_deref());
            match path.filter(|_| code.reads().iter().any(|read| read.name == "resume")) {
                Some([]) => whole = Some(args.get(name)?),
                Some([link]) => drop(fields.insert(link.key.clone(), args.get(name)?)),
                _ => continue,
            }
            explained += 1;
        }
        let readers = self.codes_before().into_iter().filter(|code| reads_answer(code)).count();
        (readers > 0 && explained == readers).then(|| whole.unwrap_or_else(|| Json::object(fields)))
    }
}
