use crate::podspec::same_image;

#[test]
fn spellings_of_one_image_are_the_same() {
    let id = format!("sha256:{}", "ab".repeat(32));
    for (a, b) in [
        ("nginx", "docker.io/library/nginx:latest"),
        ("library/nginx:1", "index.docker.io/nginx:1"),
        ("shop/web:1", "docker.io/shop/web:1"),
        ("localhost:5000/web", "localhost:5000/web:latest"),
        ("web@sha256:aa", "docker-pullable://mirror.example.com/web@sha256:aa"),
        ("web:1@sha256:aa", "web:1"),
        (&format!("web@{id}"), &format!("docker://{id}")),
    ] {
        assert!(same_image(a, b) && same_image(b, a), "{a} and {b}");
    }
}

#[test]
fn different_images_differ() {
    for (a, b) in [
        ("nginx:1", "nginx:1.0"),
        ("nginx", "example.com/library/nginx"),
        ("example.com/nginx", "example.com/library/nginx"),
        ("localhost/web", "docker.io/localhost/web"),
        ("web:1@sha256:aa", "web:1@sha256:bb"),
        ("web@sha256:aa", "web"),
        ("", "web"),
    ] {
        assert!(!same_image(a, b) && !same_image(b, a), "{a} and {b}");
    }
}
