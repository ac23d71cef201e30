//! Which account, tenancy and cluster a command works on, and that it says so before it writes.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::events::event;
use crate::support::lambda::Lambda;
use crate::support::recorder::Recorder;
use crate::support::sandbox::{efs_world, writes};
use crate::support::worlds::{always, lustre_world, oke_world_of};
use crate::support::{Files, Ran, Sandbox, mountlink};

type Variables<'a> = &'a [(&'a str, &'a str)];

const KEYS: Variables = &[
    ("AWS_ACCESS_KEY_ID", "ENVIRONMENT"),
    ("AWS_SECRET_ACCESS_KEY", "made-up"),
];
const AWS_CONFIG: &str = "\
[default]\naws_access_key_id = DEFAULT\naws_secret_access_key = made-up
[profile staging]\naws_access_key_id = STAGING\naws_secret_access_key = made-up
[profile prod]\naws_access_key_id = PROD\naws_secret_access_key = made-up
[profile bare]\nregion = us-east-1
[profile orphan]\nrole_arn = arn:aws:iam::111122223333:role/a\nsource_profile = gone
";

/// Runs a command where a container offers credentials too. Gives the keys that signed, and `container` if that was asked.
fn on_aws(arguments: &str, variables: Variables) -> (Ran, Vec<String>) {
    let (files, endpoint) = (Files::new(), Recorder::start());
    let mut command = mountlink(&Vec::from_iter(arguments.split(' ')));
    command
        .env("AWS_CONFIG_FILE", files.add("config", AWS_CONFIG))
        .env("AWS_ENDPOINT_URL", &endpoint.url)
        .env("AWS_REGION", "us-east-1")
        .env("AWS_CONTAINER_CREDENTIALS_FULL_URI", &endpoint.url)
        .env("AWS_CONTAINER_AUTHORIZATION_TOKEN", "container")
        .envs(variables.iter().copied());
    let ran = Ran::of(&mut command, b"");
    let key = |header: String| {
        let credential = header.trim_start_matches("AWS4-HMAC-SHA256 Credential=");
        credential.split('/').next().unwrap().to_owned()
    };
    let keys = BTreeSet::from_iter(endpoint.authorizations().into_iter().map(key));
    (ran, Vec::from_iter(keys))
}

#[test]
fn an_aws_profile_on_the_command_line_wins_over_keys_in_the_environment() {
    for command in ["apply --yes", "release --yes --cluster prod", "plan fs-0"] {
        let (_, keys) = on_aws(&format!("{command} --profile staging"), KEYS);
        assert_eq!(keys, ["STAGING"], "{command}");
    }
    let (_, keys) = on_aws("audit --profiles staging,prod", KEYS);
    assert_eq!(keys, ["PROD", "STAGING"]);
}

#[test]
fn an_aws_profile_in_a_variable_wins_over_all_but_keys_in_the_environment() {
    for name in ["AWS_PROFILE", "AWS_DEFAULT_PROFILE"] {
        let profile: Variables = &[(name, "staging")];
        assert_eq!(on_aws("plan fs-0", profile).1, ["STAGING"], "{name}");
        let both = [profile, KEYS].concat();
        assert_eq!(on_aws("plan fs-0", &both).1, ["ENVIRONMENT"]);
    }
    assert_eq!(on_aws("plan fs-0", &[("AWS_PROFILE", "")]).1, ["DEFAULT"]);
    let settings_only = on_aws("plan fs-0", &[("AWS_PROFILE", "bare")]);
    assert_eq!(settings_only.1, ["container"]);
}

#[test]
fn a_web_identity_wins_over_a_profiles_keys_unless_the_profile_is_on_the_command_line() {
    let files = Files::new();
    files.add("token", "made-up");
    let token = files.path("token");
    let identity: Variables = &[
        ("AWS_WEB_IDENTITY_TOKEN_FILE", token.as_ref()),
        ("AWS_ROLE_ARN", "arn:aws:iam::444455556666:role/ci"),
    ];
    // The request that trades the token for keys is not signed.
    assert_eq!(on_aws("plan fs-0", identity).1, [""]);
    let with_profile = [identity, &[("AWS_PROFILE", "staging")]].concat();
    assert_eq!(on_aws("plan fs-0", &with_profile).1, [""]);
    assert_eq!(on_aws("plan fs-0 --profile prod", identity).1, ["PROD"]);
}

#[test]
fn an_aws_profile_that_cannot_be_used_never_leads_to_other_credentials() {
    let unknown = "no AWS profile \"stagin\"";
    let cases: [(&str, Variables, i32, &str); 8] = [
        ("apply --yes --profile stagin", KEYS, 2, unknown),
        ("apply --yes --profile stagin", &[], 2, unknown),
        ("doctor --profile stagin", KEYS, 2, unknown),
        ("audit --profiles stagin,typo", KEYS, 2, unknown),
        ("apply --yes", &[("AWS_PROFILE", "stagin")], 2, unknown),
        ("apply --yes --profile bare", KEYS, 2, "has no credentials"),
        ("apply --yes --profile orphan", KEYS, 1, "gone"),
        ("apply --yes", &[("AWS_PROFILE", "orphan")], 1, "gone"),
    ];
    for (command, variables, code, message) in cases {
        let (ran, keys) = on_aws(command, variables);
        assert_eq!(keys, [""; 0], "{command}");
        ran.exits(code).says(&[message]);
    }
}

/// The OCI profiles DEFAULT and OTHER, each for a tenancy of its name, in a home folder.
struct OciHome {
    sandbox: Sandbox,
    files: Files,
}

impl OciHome {
    fn new() -> Self {
        let (sandbox, files) = (Sandbox::start(&oke_world_of(1).to_string()), Files::new());
        let given = std::fs::read_to_string(&sandbox.variables["OCI_CONFIG_FILE"]).unwrap();
        let config = given.replace("tenancy.oc1..sandbox", "tenancy.oc1..default");
        std::fs::create_dir(files.path(".oci")).unwrap();
        files.add(
            ".oci/config",
            format!("{config}\n[OTHER]\ntenancy=ocid1.tenancy.oc1..other\n"),
        );
        files.add("elsewhere", config.replace("..default", "..elsewhere"));
        Self { sandbox, files }
    }

    fn run(&self, arguments: &[&str], variables: Variables) -> Ran {
        let endpoint = &self.sandbox.variables["MOUNTLINK_OCI_ENDPOINT"];
        let mut command = mountlink(&["plan", "--output", "json", "ocid1.mounttarget.oc1.iad.a"]);
        command
            .args(arguments)
            .env("HOME", self.files.path(""))
            .env("MOUNTLINK_OCI_ENDPOINT", endpoint)
            .env("OCI_METADATA_BASE_URL", endpoint)
            .envs(variables.iter().copied());
        Ran::of(&mut command, b"")
    }

    #[track_caller]
    fn tenancy(&self, arguments: &[&str], variables: Variables) -> String {
        let ran = self.run(arguments, variables);
        assert!(!ran.stdout.is_empty(), "{}", ran.stderr);
        let account = ran.json()[0]["account"].as_str().unwrap().to_owned();
        account.replace("ocid1.tenancy.oc1..", "")
    }
}

#[test]
fn an_oci_profile_is_chosen_as_oracles_command_line_chooses_it() {
    let home = OciHome::new();
    let (usual, elsewhere) = (home.files.path(".oci/config"), home.files.path("elsewhere"));
    let both_files: Variables = &[
        ("OCI_CONFIG_FILE", &usual),
        ("OCI_CLI_CONFIG_FILE", &elsewhere),
    ];
    assert_eq!(home.tenancy(&[], both_files), "elsewhere");
    let principal = ("OCI_RESOURCE_PRINCIPAL_VERSION", "2.2");
    let (api_key, other) = (("OCI_CLI_AUTH", "api_key"), ("OCI_CLI_PROFILE", "OTHER"));
    assert_eq!(home.tenancy(&[], &[principal, api_key]), "default");
    assert_eq!(home.tenancy(&[], &[principal, other]), "other");

    let settings = "[OCI_CLI_SETTINGS]\ndefault_profile=OTHER\n";
    home.files.add(".oci/oci_cli_rc", settings);
    assert_eq!(home.tenancy(&[], &[]), "other");
    assert_eq!(
        home.tenancy(&[], &[("OCI_CLI_PROFILE", "DEFAULT")]),
        "default"
    );
    assert_eq!(home.tenancy(&["--profile", "DEFAULT"], &[other]), "default");
}

#[test]
fn oci_credentials_that_mountlink_cannot_use_never_lead_to_the_default_profile() {
    let home = OciHome::new();
    for (variable, message) in [
        (("OCI_CLI_AUTH", "oke_workload_identity"), "OCI_CLI_AUTH"),
        (("OCI_CLI_AUTH", "instance-principal"), "OCI_CLI_AUTH"),
        (
            ("OCI_CLI_AUTH", "resource_principal"),
            "OCI_RESOURCE_PRINCIPAL_VERSION is not set",
        ),
        (
            ("OCI_CLI_TENANCY", "ocid1.tenancy.oc1..ci"),
            "OCI_CLI_TENANCY",
        ),
        (("OCI_CLI_USER", "ocid1.user.oc1..ci"), "OCI_CLI_USER"),
        (("OCI_CLI_PROFILE", "OTHE"), "has no profile OTHE"),
    ] {
        home.run(&[], &[variable]).exits(2).says(&[message]);
        assert_eq!(home.tenancy(&["--profile", "OTHER"], &[variable]), "other");
    }
    let same = ("OCI_CLI_TENANCY", "ocid1.tenancy.oc1..default");
    assert_eq!(home.tenancy(&[], &[same]), "default");
    home.run(&["--profile", "OTHE"], &[]).exits(2);
}

/// A kubeconfig with the one context `name`, whose token is that name too.
fn kubeconfig(name: &str, server: &Recorder) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": {"server": server.url}}],
        "users": [{"name": name, "user": {"token": name}}],
    })
}

fn explain_pod(kubeconfigs: &[&str], flags: &[&str]) -> Ran {
    let mut command = mountlink(&["explain", "pod/web", "--verbose"]);
    command.args(flags).env("KUBECONFIG", kubeconfigs.join(":"));
    Ran::of(&mut command, b"")
}

#[test]
fn kubeconfigs_are_merged_as_kubectl_merges_them() {
    let (files, server) = (Files::new(), Recorder::start());
    let (mut unset, mut of_oke) = (kubeconfig("unset", &server), kubeconfig("oke", &server));
    (unset["current-context"], of_oke["kind"]) = ("".into(), "".into());
    of_oke["contexts"][0]["context"]["namespace"] = "".into();
    let unset = &files.add("unset", unset.to_string());
    let of_oke = &files.add("oke", of_oke.to_string());
    let of_eks = &files.add("eks", kubeconfig("eks", &server).to_string());
    let cases: [(&[&str], &[&str], &str); 5] = [
        (&[of_eks, of_oke], &[], "eks"),
        (&[of_eks, of_oke], &["--context", "oke"], "oke"),
        (&[of_oke, of_eks], &[], "oke"),
        (&[unset, "", of_eks], &[], "eks"),
        (&[of_eks], &["--kubeconfig", of_oke], "oke"),
    ];
    for (list, flags, user) in cases {
        explain_pod(list, flags).says(&["get pods in the namespace default"]);
        assert_eq!(server.authorizations(), [format!("Bearer {user}")]);
    }

    let (unreadable, missing) = (&format!("{of_oke}/config"), &files.path("missing"));
    let cases: [(&[&str], &[&str], &str); 4] = [
        (&[unset], &[], "no current context"),
        (&[of_eks], &["--context", "oke"], "no context \"oke\""),
        (&[of_eks], &["--kubeconfig", missing], "no kubeconfig"),
        (&[unreadable, of_eks], &[], unreadable),
    ];
    for (list, flags, message) in cases {
        explain_pod(list, flags).exits(2).says(&[message]);
        assert_eq!(server.authorizations(), [""; 0]);
    }
}

#[test]
fn an_exec_plugin_runs_once_and_is_told_that_there_is_no_terminal() {
    let (files, server) = (Files::new(), Recorder::start());
    let credential =
        json!({"status": {"token": "made-up", "expirationTimestamp": "2020-01-01T00:00:00Z"}});
    let script =
        format!("echo \"$KUBERNETES_EXEC_INFO\" >> \"$RUNS\"; echo hello >&2; echo '{credential}'");
    let mut config = kubeconfig("a", &server);
    config["users"][0]["user"] = json!({"exec": {
        "apiVersion": "client.authentication.k8s.io/v1", "command": "/bin/sh", "args": ["-c", script],
        "env": [{"name": "RUNS", "value": files.path("runs")}], "provideClusterInfo": true,
    }});
    let runs = || crate::support::json_lines(&std::fs::read_to_string(files.path("runs")).unwrap());
    let run = |config: &Value| explain_pod(&[&files.add("config", config.to_string())], &[]);

    let ran = run(&config).says(&["hello"]);
    assert!(!ran.stderr.contains("made-up"), "{}", ran.stderr);
    let told = json!({
        "apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
        "spec": {"interactive": false, "cluster": {"server": server.url}},
    });
    assert_eq!(runs(), [told]);
    assert_eq!(server.authorizations(), ["Bearer made-up"]);

    config["users"][0]["user"]["exec"]["interactiveMode"] = "Always".into();
    run(&config).exits(1).says(&["needs a terminal"]);
    config["users"][0]["user"]["token"] = "own".into();
    run(&config);
    assert_eq!(server.authorizations(), ["Bearer own"]);
    assert_eq!(runs().len(), 1);
}

#[test]
fn apply_and_release_name_the_account_and_the_region_also_in_their_question() {
    let sandbox = Sandbox::start(&efs_world(1, 1).to_string());
    let place = "AWS account 111122223333, region us-east-1";
    for command in [&["apply", "fs-0"][..], &["release", "--cluster", "prod"]] {
        let asked = sandbox.run_with(command, "n\n").exits(1).stderr;
        let question = format!("Change 1 resource in {place}? [y/N]");
        assert!(asked.contains(&question), "{asked}");
        let told = sandbox.json(&[command, &["--yes"]].concat()).exits(0);
        assert!(told.stderr.contains(place), "{}", told.stderr);
    }
}

#[test]
fn apply_names_the_tenancy_and_the_compartment_or_each_project() {
    let sandbox = Sandbox::start(&oke_world_of(1).to_string());
    let told = sandbox.run(&["apply", "--yes", "--cloud", "oci"]).stderr;
    let place = "OCI tenancy ocid1.tenancy.oc1..sandbox, region us-ashburn-1, compartment ocid1.compartment.oc1..sandbox";
    assert!(told.contains(place), "{told}");

    let cluster = "projects/named/locations/us-central1/clusters/a";
    let told = sandbox.run(&["apply", "--yes", "--project", "other", cluster]);
    let place = "Google Cloud project named, location us-central1.";
    assert!(told.stderr.contains(place), "{}", told.stderr);
}

#[test]
fn nothing_is_written_in_an_account_that_cannot_be_named() {
    let mut world = efs_world(1, 1);
    world["faults"] = always("sts:GetCallerIdentity", "deny");
    let sandbox = Sandbox::start(&world.to_string());
    let ran = sandbox.run(&["apply", "--yes", "fs-0"]);
    ran.exits(1).says(&["which AWS account"]);
    assert_eq!(writes(&sandbox.calls()), [""; 0]);
}

#[test]
fn a_denied_write_of_the_function_names_the_parameters_that_can_cause_it() {
    const MODIFY: &str = "ec2:ModifyNetworkInterfaceAttribute";
    const OF_EFS: &str = "elasticfilesystem:ModifyMountTargetSecurityGroups";
    let mut of_fsx = event("fs-0");
    of_fsx["detail"]["eventSource"] = "fsx.amazonaws.com".into();
    of_fsx["detail"]["eventName"] = "CreateFileSystem".into();
    of_fsx["detail"]["responseElements"] = json!({"fileSystem": {"fileSystemId": "fs-0"}});
    let (efs, fsx) = ((efs_world(1, 1), event("fs-0")), (lustre_world(), of_fsx));
    for ((world, event), call, networks, named) in [
        (&fsx, MODIFY, "", [true, false]),
        (&efs, OF_EFS, "vpc-1", [true, true]),
        (&efs, "ec2:CreateTags", "vpc-1", [false, true]),
        (&efs, "ec2:CreateTags", "", [false, false]),
    ] {
        let mut world = world.clone();
        world["faults"] = always(call, "deny");
        let sandbox = Sandbox::start(&world.to_string()).with("MOUNTLINK_ONLY_NETWORKS", networks);
        let mut lambda = Lambda::start(&sandbox);
        lambda.deliver(&[event]);
        let message = lambda.process.log()[0]["message"].to_string();
        assert!(message.contains(call), "{message}");
        let parameters = ["OnlyStorageInterfaces", "VpcIds"];
        assert_eq!(parameters.map(|name| message.contains(name)), named);
        // The command line has no such parameters.
        let told = sandbox.run(&["apply", "--yes", "fs-0"]).stdout;
        assert_eq!(parameters.map(|name| told.contains(name)), [false; 2]);
    }
}
