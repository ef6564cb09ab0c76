//! Accepts connections, closes the silent ones, and lets the busy ones finish when the server stops.

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use std::time::Duration;
use tokio::net::TcpListener;

/// How long the requests in flight get to finish.
const GRACE: Duration = Duration::from_secs(30);
/// When no more files can be opened, until some connection has closed.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
const BUFFER_BYTES: usize = 64 << 10;

/// Listens for Ctrl-C and, where there is one, SIGTERM, from the moment that it is called.
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let mut signals = {
        use tokio::signal::unix::{SignalKind, signal};
        [
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        ]
    };
    #[cfg(windows)]
    let mut signals = [tokio::signal::windows::ctrl_c()?];
    Ok(async move {
        futures_util::future::select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv())))
            .await;
    })
}

/// Each connection is an open file, and the usual limit of 1,024 is soon reached.
fn allow_more_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, getrlimit, setrlimit};
        let mut limit = getrlimit(Resource::Nofile);
        limit.current = limit.maximum;
        // Where the platform refuses, the old limit stays.
        let _ = setrlimit(Resource::Nofile, limit);
    }
}

/// A connection is closed when it has sent no request's head for `patience`.
pub async fn serve(
    listener: TcpListener,
    router: Router,
    patience: Duration,
    ready: impl FnOnce(),
) -> std::io::Result<()> {
    allow_more_files();
    let mut protocol = http1::Builder::new();
    protocol
        .timer(TokioTimer::new())
        .header_read_timeout(patience)
        .max_buf_size(BUFFER_BYTES);
    let (signal, open) = (stop_signal()?, GracefulShutdown::new());
    let accept = async {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            drop(stream.set_nodelay(true));
            let connection = protocol.serve_connection(
                TokioIo::new(stream),
                TowerToHyperService::new(router.clone()),
            );
            tokio::spawn(open.watch(connection));
        }
    };
    ready();
    futures_util::future::select(Box::pin(signal), Box::pin(accept)).await;
    drop(listener);
    drop(tokio::time::timeout(GRACE, open.shutdown()).await);
    Ok(())
}
