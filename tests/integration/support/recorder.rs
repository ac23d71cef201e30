//! An endpoint that refuses every request, and keeps its `Authorization` header.

use std::net::TcpListener;
use std::sync::mpsc;

use axum::Router;
use axum::http::{HeaderMap, StatusCode};

use super::block_on;

pub struct Recorder {
    pub url: String,
    headers: mpsc::Receiver<String>,
}

impl Recorder {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (sender, headers) = mpsc::channel();
        let refuse = move |headers: HeaderMap| async move {
            let header = headers.get("authorization");
            let text = header.map_or("", |value| value.to_str().unwrap());
            sender.send(text.to_owned()).unwrap();
            StatusCode::FORBIDDEN
        };
        std::thread::spawn(move || {
            block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                axum::serve(listener, Router::new().fallback(refuse)).await
            })
        });
        Self { url, headers }
    }

    /// Those of the requests since this was last asked.
    pub fn authorizations(&self) -> Vec<String> {
        self.headers.try_iter().collect()
    }
}
