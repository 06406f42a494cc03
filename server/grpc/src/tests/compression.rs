//! Requests in gzip.

use flate2::{Compression, write::GzEncoder};

use super::*;

fn compressed(framed: &[u8], level: Compression) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), level);
    encoder.write_all(&framed[5..]).unwrap();
    let stream = encoder.finish().unwrap();
    [&[1][..], &(stream.len() as u32).to_be_bytes(), &stream].concat()
}

fn gzip(framed: &[u8]) -> Bytes {
    compressed(framed, Compression::fast()).into()
}

async fn client_of(server: &Server) -> Client {
    Client { encoding: "gzip", ..server.client().await }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_compressed_request_arrives_as_it_was() {
    let server = Server::start(|settings| settings.max_large_calls_in_flight = Some(1)).await;
    let mut client = client_of(&server).await;
    for sent in [message("echo", 0), message("echo", LARGE)] {
        for body in [gzip(&sent), compressed(&sent, Compression::none()).into(), sent.clone()] {
            assert!(client.update(body).answer().await.unwrap() == sent);
            server.until_in_flight("large", 0).await;
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_limits_and_the_lanes_go_by_the_inflated_request() {
    let server = Server::start(|settings| {
        (settings.max_request_bytes, settings.max_large_calls_in_flight) = (2 * LARGE, Some(1));
    })
    .await;
    let mut client = client_of(&server).await;
    let _held = client.update(gzip(&message("wait", LARGE)));
    server.until_started(1).await;
    assert_eq!(server.metric(r#"in_flight_bytes{class="large"}"#), message("wait", LARGE).len() - 5);
    assert_eq!(client.update(gzip(&message("echo", 2 * LARGE))).refusal().await, ("--max-request-bytes".into(), false));
    assert_eq!(client.update(gzip(&message("echo", LARGE))).refusal().await.0, "--max-large-calls-in-flight");
    assert_eq!(client.update(gzip(&edit(LARGE))).code().await, Code::Ok);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stream_that_is_broken_or_misstates_its_size_is_refused() {
    let server = Server::start(|_| {}).await;
    let mut client = client_of(&server).await;
    let (plain, whole) = (message("echo", LARGE), gzip(&message("echo", LARGE)));
    let stating = |size: usize| [&whole[..whole.len() - 4], &(size as u32).to_le_bytes()].concat();
    let not_gzip = [&[1, 0, 0, 0, 8][..], &[0; 8]].concat();
    for body in [stating(10), stating(plain.len() - 6), stating(plain.len()), not_gzip, vec![1, 0, 0, 0, 0]] {
        assert_eq!(client.update(body.into()).code().await, Code::InvalidArgument);
    }
    client.encoding = "zstd";
    let status = client.update(whole).answer().await.unwrap_err();
    assert_eq!(status.code(), Code::Unimplemented);
    assert_eq!(status.metadata().get("grpc-accept-encoding").unwrap(), "gzip,identity");
}
