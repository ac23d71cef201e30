//! Text that was pasted from a terminal.

use crate::diagnosis::mount::MountMethod;
use crate::kubernetes::{VolumeUse, pasted};

#[test]
fn pasted_text_gives_each_piece_of_storage_once_by_its_most_exact_name() {
    let names = |text: &str| {
        let all = pasted::usages(text, |word| !word.contains("/var/"));
        Vec::from_iter(
            all.into_iter()
                .map(|usage| usage.wanted.unwrap().name.text().to_owned()),
        )
    };
    let uid = "pvc-00000000-0000-4000-8000-000000000001";
    for (text, wanted) in [
        (format!("volume \"{uid}\": fs-0a, or \"fs-0a.efs.r.amazonaws.com\"."), &["fs-0a.efs.r.amazonaws.com"][..]),
        (format!("failed for volume \"{uid}\" on 10.0.0.9"), &[uid]),
        ("mounting 127.0.0.1:/ and 10.0.0.1:/a, 10.0.0.2@tcp:/b; fs-type".to_owned(), &["10.0.0.2@tcp:/b", "10.0.0.1:/a"]),
        (r#"err="Could not mount \"fs-0a:/long/path\"\nMounting arguments: -t efs -o tls fs-0a:/ /var/x""#.to_owned(), &["fs-0a:/"]),
    ] {
        assert_eq!(names(&text), wanted);
    }

    let text = "Node:  ip-10-0-1-5.ec2.internal/10.0.1.6\nEvents:
  Warning  FailedMount  3m  kubelet  MountVolume.SetUp failed for volume \"a\" : mount failed
Mounting arguments: --description=Kubernetes transient mount --scope -- mount -t nfs -o noresvport 10.0.0.1:/a /var/x
  Warning  FailedMount  1m  kubelet  Unable to attach or mount volumes: unmounted volumes=[a]
  Normal   Pulled  1m  kubelet  Done";
    let VolumeUse {
        wanted, workload, ..
    } = pasted::usages(text, |_| true).remove(0);
    let volume = wanted.unwrap().volume;
    assert_eq!(
        (volume.method, volume.options),
        (MountMethod::Kernel, "noresvport".parse().ok())
    );
    assert_eq!(workload.machines[0].address, "10.0.1.6".parse().ok());
    let message = &workload.errors[0].message;
    assert!(
        message.starts_with("MountVolume.SetUp") && message.ends_with("/var/x"),
        "{message}"
    );
}

#[test]
fn pasted_volumes_on_one_file_system_stay_apart_and_each_gets_its_own_error() {
    let volume = |name: &str, point: &str| {
        format!(
            "Name: {name}\rSource:\r    Type: CSI\r    Driver: efs.csi.aws.com\r    VolumeHandle: fs-0a::{point}\r"
        )
    };
    let pods = "Name: one\rStatus: Running\rName: two\rStatus: Pending\r  Warning  FailedMount  MountVolume.SetUp failed for volume \"b\" : no";
    let all = pasted::usages(
        &(volume("a", "fsap-1") + &volume("b", "fsap-2") + pods),
        |_| true,
    );
    let seen = all.iter().map(|usage| {
        (
            usage.wanted.as_ref().unwrap().name.text(),
            usage.workload.latest_error().map(|error| error.ongoing),
        )
    });
    assert_eq!(
        Vec::from_iter(seen),
        [("fs-0a:/:fsap-1", None), ("fs-0a:/:fsap-2", Some(true))]
    );
}

/// Each of these takes many minutes if every part of the text is compared with every other.
#[test]
fn large_text_of_any_shape_is_read() {
    const MANY: usize = 20_000;
    let many = |part: &dyn Fn(usize) -> String| String::from_iter((16..16 + MANY).map(part));
    let command = |n| format!("Mounting arguments: -t efs fs-{n:x}:/ /x\n");
    let volume = |n| format!(" Type: CSI\nDriver: efs.csi.aws.com\nVolumeHandle: fs-{n:x}\n");
    let long = "a".repeat(MANY * 50);
    for (text, found) in [
        (many(&command) + &many(&volume), pasted::MOST_SOUGHT + 1),
        (many(&|n| format!("fs-{n:x} ")), pasted::MOST_SOUGHT + 1),
        (
            format!("fs-0a:/{long} {}", many(&|n| format!("fs-0a:/{n} "))),
            1,
        ),
        (
            format!(
                "Node: {long}/10.0.0.1\n{}",
                "FailedMount fs-0a\n".repeat(MANY)
            ),
            1,
        ),
    ] {
        assert_eq!(pasted::usages(&text, |_| true).len(), found);
    }
}

#[test]
fn colour_codes_and_no_break_spaces_change_nothing() {
    let read = |text: &str| {
        let usage = pasted::usages(text, |_| true).remove(0);
        (usage.wanted, usage.workload.errors[0].message.clone())
    };
    let text =
        "MountVolume.SetUp failed for volume a\nMounting arguments: -t efs -o iam fs-0a:/ /x";
    assert_eq!(read(&text.replace(' ', "\u{a0}")), read(text));
    assert_eq!(read(&text.replace(' ', "\x1b[0m \x1b[1;31m")), read(text));
}
