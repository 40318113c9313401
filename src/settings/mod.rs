//! Set-up from the environment, with no recompiling.

#[cfg(feature = "reports")]
pub(crate) mod command;
#[cfg(feature = "reports")]
mod control;
#[cfg(feature = "reports")]
mod count;
mod outputs;
mod parse;
#[cfg(feature = "reports")]
pub(crate) mod protocol;
#[cfg(feature = "reports")]
mod rolling;
#[cfg(feature = "reports")]
mod signals;
#[cfg(feature = "reports")]
mod status;
#[cfg(test)]
mod tests;
mod words;

use std::env::{self, VarError};

use crate::builder::Builder;
use crate::frontend::outer_layer;
use crate::model::Error;
use parse::Settings;

const VARIABLE: &str = "TRACING_VULKAN";

impl Builder {
    /// Adds the sinks and options that the variable `TRACING_VULKAN` names, if it is set.
    ///
    /// Its options replace those chosen before this call, and its sinks come on top. See
    /// [`with_settings`](Self::with_settings) for what it may hold.
    ///
    /// Under the command `tracing-vulkan`, it also takes that command's settings, so that the
    /// results have this program's spans. That needs the feature `reports`, and that of any
    /// viewer that the command uses.
    ///
    /// ```
    /// // TRACING_VULKAN=perfetto=out/trace.json,all-spans ./game
    /// let (layer, profiler) = tracing_vulkan::GpuLayer::builder().with_env()?.build();
    /// # Ok::<(), tracing_vulkan::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for `with_settings`.
    pub fn with_env(self) -> Result<Self, Error> {
        #[cfg(feature = "reports")]
        if let Some(process) = command::Process::claim(false) {
            return process.configure(self);
        }
        match outer_layer::times_process() {
            true => Ok(self),
            false => self.with_variable(),
        }
    }

    pub(crate) fn with_variable(self) -> Result<Self, Error> {
        match env::var(VARIABLE) {
            Ok(text) => self.configure(VARIABLE, &text),
            Err(VarError::NotPresent) => Ok(self),
            Err(VarError::NotUnicode(_)) => Err(Error::Invalid {
                what: VARIABLE.to_owned(),
                cause: "it is not Unicode; choose other paths".to_owned(),
            }),
        }
    }

    /// Like [`with_env`](Self::with_env), for text from a command line or a configuration file.
    ///
    /// The manual lists the [settings](crate::manual::settings) and their syntax.
    ///
    /// # Errors
    ///
    /// If a setting is unknown or malformed, or needs a feature that is off; no file has been
    /// touched then. Also if a sink cannot be opened.
    pub fn with_settings(self, settings: &str) -> Result<Self, Error> {
        self.configure("the profiler's settings", settings)
    }

    fn configure(mut self, source: &str, text: &str) -> Result<Self, Error> {
        let mut settings = Settings::parse(&[text], &mut self).map_err(|cause| Error::Invalid {
            what: source.to_owned(),
            cause,
        })?;
        let builder = outputs::open(self, &mut settings)?;
        #[cfg(feature = "reports")]
        let builder = control::add(builder, &settings, None);
        Ok(builder)
    }
}
