//! Reads a list that comes in pages.

use std::collections::BTreeSet;

use crate::core::model::error::{CloudError, Fault};

pub struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<String>,
}

impl<T> Page<T> {
    /// An empty token ends a list, as a missing one does.
    pub fn new(items: impl IntoIterator<Item = T>, next: Option<&str>) -> Self {
        Self {
            items: items.into_iter().collect(),
            next: next.filter(|token| !token.is_empty()).map(str::to_owned),
        }
    }

    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page {
            items: self.items.into_iter().map(convert).collect(),
            next: self.next,
        }
    }
}

/// The tokens that one list has given. If one came twice, the list would never end.
#[derive(Default)]
pub struct Tokens(BTreeSet<String>);

impl Tokens {
    pub fn check(&mut self, token: &str) -> Result<(), CloudError> {
        let is_new = self.0.insert(token.to_owned());
        is_new
            .then_some(())
            .ok_or_else(|| Fault::Rejected.saying("a list gave the same page token twice"))
    }
}

/// Every item of a list. A short or empty page does not end it.
pub async fn all<T, F>(read_page: impl Fn(Option<String>) -> F) -> Result<Vec<T>, CloudError>
where
    F: Future<Output = Result<Page<T>, CloudError>>,
{
    let (mut items, mut token, mut tokens) = (Vec::new(), None, Tokens::default());
    loop {
        let mut page = read_page(token).await?;
        items.append(&mut page.items);
        let Some(next) = page.next else {
            return Ok(items);
        };
        tokens.check(&next)?;
        token = Some(next);
    }
}
