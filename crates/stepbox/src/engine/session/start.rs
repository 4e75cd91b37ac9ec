//! Makes the sandbox of a session, and the code of its turns.

use std::sync::Arc;

use stepbox_sandbox::{Preparing, Queueing, SessionSandbox};
use stepbox_source::{Bundle, Cell, Surroundings, TurnNumber};

use super::history::TurnInput;
use crate::engine::Engine;
use crate::engine::loaded::Ready;
use crate::tasks::blocking;
use crate::{ErrorKind, Language, RunOptions, Step, StepError, Workspace};

impl Engine {
    /// Runs `read` on what code can import, off the async threads.
    async fn read_around<T: Send + 'static>(
        &self,
        language: Language,
        options: &RunOptions,
        read: impl FnOnce(Surroundings<'_>) -> Result<T, StepError> + Send + 'static,
    ) -> Result<T, StepError> {
        let (workspace, turn) = (options.workspace.clone(), self.parsers.clone().acquire_owned().await);
        blocking(move || {
            let _turn = turn;
            Workspace::around(workspace.as_ref(), language, read)
        })
        .await
    }

    pub(super) async fn cell(&self, input: &TurnInput, number: usize, options: &RunOptions) -> Result<Cell, StepError> {
        let (language, code, turn) = (input.language, &input.code, TurnNumber { number, is_first: input.is_first });
        if Cell::is_quick(code) {
            return Cell::new(language, turn, code, Surroundings::default());
        }
        let code = code.clone();
        Box::pin(self.read_around(language, options, move |around| Cell::new(language, turn, &code, around))).await
    }

    /// The packages to import ahead of a session whose first turn is `code`.
    pub(crate) async fn session_preloads(
        &self,
        language: Language,
        code: Arc<str>,
        options: &RunOptions,
    ) -> Result<Vec<String>, StepError> {
        if language != Language::Python || options.workspace.is_none() {
            return Ok(Vec::new());
        }
        self.read_around(language, options, move |around| Ok(Bundle::session_preloads(&code, around))).await
    }

    /// A sandbox in which no turn has run. If `preloads` do not suit `options`, it has none.
    pub(crate) async fn session_sandbox(
        self: &Arc<Self>,
        language: Language,
        preloads: &[String],
        options: &RunOptions,
    ) -> Result<SessionSandbox, StepError> {
        let preparing = Preparing { limits: options.limits, queueing: Queueing::Bounded };
        for preloads in [preloads, &[]] {
            let wanted = preloads.to_vec();
            let bundle = match options.workspace {
                Some(_) => {
                    self.read_around(language, options, move |it| Bundle::session(language, &wanted, it)).await?
                }
                None => Bundle::session(language, &wanted, Surroundings::default())?,
            };
            let loaded = self.load(&Step::of(bundle, None)).await?;
            let ready = loaded.prepare(&self.sandboxes, &options.limits, preparing.queueing).await?;
            let Ready::Script(script) = ready else { continue };
            let sandbox = self.sandboxes.interpreters.session(script, &preparing).await?;
            let leaves_room = sandbox.image_size() <= options.limits.memory / 3 * 2;
            if preloads.is_empty() || leaves_room && script.suits(&options.grants.env) {
                return Ok(sandbox);
            }
        }
        Err(StepError::new(ErrorKind::Host, "the interpreter of a session could not be made ready"))
    }
}
