//! Commands give up on what does not answer, and stop when they are told to.
