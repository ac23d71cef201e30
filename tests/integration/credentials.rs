//! Which account, tenancy and cluster a command works on, and that it says so before it writes.
