//! Set-up from the environment.
