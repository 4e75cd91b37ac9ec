//! The tools of an agent, which are modules like any other.

use futures::FutureExt;
use futures::future::BoxFuture;
use indexmap::IndexMap;

use super::Runner;
use crate::scope::Scope;
use crate::{Halt, Host, Json, Module, Outcome, Place, Toolbox};

pub(super) struct Tools<'a, H> {
    pub(super) runner: &'a Runner<'a, H>,
    pub(super) agent: &'a Place<'a>,
    pub(super) scope: &'a Scope<'a>,
}

impl<H: Host> Toolbox for Tools<'_, H> {
    fn call<'f>(
        &'f self,
        tool: &'f Module,
        number: usize,
        chosen: IndexMap<String, Json>,
    ) -> BoxFuture<'f, Result<Outcome, Halt>> {
        async move {
            let mut scope = Scope {
                state: self.scope.state.clone(),
                concurrent: true,
                ..self.scope.inside(self.agent, Some(number), Json::null())
            };
            let end = self.runner.enter(&mut scope.place(tool), &mut scope, Some(&Json::object(chosen))).await?.0;
            Ok(end.error.map_or(Ok(end.result), Err))
        }
        .boxed()
    }
}
