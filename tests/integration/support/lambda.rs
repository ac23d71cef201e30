//! The real `mountlink-lambda` process behind a Runtime API of our own.

use std::sync::{Arc, mpsc};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use axum::Router;
use axum::extract::Path;
use axum::routing::{get, post};
use serde_json::{Value, json};

use super::{Daemon, Sandbox, block_on, program};

pub struct Lambda {
    pub process: Daemon,
    pub timeout: Duration,
    invocations: tokio::sync::mpsc::UnboundedSender<(Value, Duration)>,
    replies: mpsc::Receiver<Result<Value, Value>>,
}

impl Lambda {
    pub fn start(sandbox: &Sandbox) -> Self {
        let (invocations, waiting) = tokio::sync::mpsc::unbounded_channel::<(Value, Duration)>();
        let (waiting, (answered, replies)) =
            (Arc::new(tokio::sync::Mutex::new(waiting)), mpsc::channel());
        let next = move || async move {
            let Some((payload, timeout)) = waiting.lock().await.recv().await else {
                return std::future::pending().await;
            };
            let deadline = (SystemTime::now() + timeout)
                .duration_since(UNIX_EPOCH)
                .unwrap()
                .as_millis()
                .to_string();
            let headers = [
                ("lambda-runtime-aws-request-id", "request".to_owned()),
                ("lambda-runtime-deadline-ms", deadline),
                (
                    "lambda-runtime-invoked-function-arn",
                    "arn:aws:lambda:us-east-1:111122223333:function:mountlink".to_owned(),
                ),
            ];
            (headers, payload.to_string())
        };
        let reply = move |Path(kind): Path<String>, body: String| async move {
            let body: Value = serde_json::from_str(&body).unwrap();
            answered
                .send(if kind == "response" {
                    Ok(body)
                } else {
                    Err(body)
                })
                .unwrap();
        };
        let router = Router::new()
            .route("/2018-06-01/runtime/invocation/next", get(next))
            .route("/2018-06-01/runtime/invocation/request/{kind}", post(reply));
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();

        let mut command = program(env!("CARGO_BIN_EXE_mountlink-lambda"));
        command
            .envs(&sandbox.variables)
            .env(
                "AWS_LAMBDA_RUNTIME_API",
                listener.local_addr().unwrap().to_string(),
            )
            .envs([
                ("AWS_LAMBDA_FUNCTION_NAME", "mountlink"),
                ("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "128"),
                ("AWS_LAMBDA_FUNCTION_VERSION", "1"),
                (
                    "MOUNTLINK_QUEUE_URL",
                    &format!(
                        "{}/111122223333/mountlink",
                        sandbox.variables["AWS_ENDPOINT_URL"]
                    ),
                ),
            ]);
        std::thread::spawn(move || {
            block_on(async {
                axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router).await
            })
        });
        Self {
            process: Daemon::start(&mut command),
            timeout: Duration::from_secs(60),
            invocations,
            replies,
        }
    }

    /// The function's response, or its error.
    pub fn invoke(&mut self, payload: Value) -> Result<Value, Value> {
        self.invocations.send((payload, self.timeout)).unwrap();
        self.process.wait_for(|_| self.replies.try_recv().ok())
    }

    /// Delivers one SQS batch, and returns the positions of the messages that the function wants again.
    pub fn deliver(&mut self, bodies: &[impl ToString]) -> Vec<usize> {
        let message = |(n, body): (usize, String)| json!({"eventSource": "aws:sqs", "messageId": n.to_string(), "receiptHandle": format!("handle-{n}"), "body": body});
        let reply = self
            .invoke(
                json!({"Records": bodies.iter().map(ToString::to_string).enumerate().map(message).collect::<Value>()}),
            )
            .unwrap();
        reply["batchItemFailures"]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item["itemIdentifier"].as_str().unwrap().parse().unwrap())
            .collect()
    }

    /// Plays SQS's part in a sweep: delivers what the function sends itself until nothing is left. Returns the length of the chain.
    pub fn drain(&mut self, sandbox: &Sandbox) -> usize {
        let mut again = Vec::new();
        for hop in 0..16 {
            let sent = sandbox
                .queue()
                .into_iter()
                .filter_map(|request| Some(request["MessageBody"].as_str()?.to_owned()));
            let messages: Vec<String> = sent.chain(again.drain(..)).collect();
            if messages.is_empty() {
                return hop;
            }
            for batch in messages.chunks(10) {
                again.extend(
                    self.deliver(batch)
                        .into_iter()
                        .map(|index| batch[index].clone()),
                );
            }
        }
        panic!(
            "Lambda would have ended this chain: {}",
            self.process.whole_log()
        );
    }
}
