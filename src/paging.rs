//! Reads a list that comes in pages.

use crate::core::outcome::{Problem, Reason};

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

/// Every item of a list. A short or empty page does not end it.
pub async fn all<T, F>(page: impl Fn(Option<String>) -> F) -> Result<Vec<T>, Problem>
where
    F: Future<Output = Result<Page<T>, Problem>>,
{
    let (mut items, mut token) = (Vec::new(), None);
    loop {
        let mut page = page(token.clone()).await?;
        items.append(&mut page.items);
        match page.next {
            None => return Ok(items),
            next if next == token => {
                return Err(Reason::CloudError.because("a list gave the same page token twice"));
            }
            next => token = next,
        }
    }
}
