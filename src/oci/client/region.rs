//! Regions and realms: the two parts of a service's host name that differ between users.

use crate::oci::auth::AuthError;

/// The three-letter codes that Oracle's own tools take in place of a region's name.
const CODES: &str = "
    aga=us-saltlake-2 ahu=me-abudhabi-3 ams=eu-amsterdam-1 arn=eu-stockholm-1 auh=me-abudhabi-1
    avf=eu-crissier-1 avz=eu-dcc-zurich-1 beg=eu-jovanovac-1 bgy=eu-dcc-milan-1
    bno=ap-chuncheon-2 bog=sa-bogota-1 bom=ap-mumbai-1 brs=uk-gov-cardiff-1 cdg=eu-paris-1
    cwl=uk-cardiff-1 dac=ap-dcc-gazipur-1 dln=ap-suwon-1 doh=me-dcc-doha-1 dtm=eu-dcc-rating-2
    dtz=ap-seoul-2 dus=eu-dcc-rating-1 dxb=me-dubai-1 ebb=us-somerset-1 ebl=us-thames-1
    fra=eu-frankfurt-1 gru=sa-saopaulo-1 hnw=sa-riodejaneiro-1 hsg=ap-batam-1 hyd=ap-hyderabad-1
    iad=us-ashburn-1 ibr=me-ibri-1 icn=ap-seoul-1 jbp=ap-kulai-2 jed=me-jeddah-1
    jnb=af-johannesburg-1 jsk=eu-budapest-1 kix=ap-osaka-1 lej=af-casablanca-1 lfi=us-langley-1
    lhr=uk-london-1 lin=eu-milan-1 ltn=uk-gov-london-1 luf=us-luke-1 mad=eu-madrid-1
    mct=me-dcc-muscat-1 mel=ap-melbourne-1 mrs=eu-marseille-1 mty=mx-monterrey-1
    mtz=il-jerusalem-1 mxp=eu-dcc-milan-2 nja=ap-chiyoda-1 nrq=eu-turin-1 nrt=ap-tokyo-1
    onm=ap-delhi-1 ord=us-chicago-1 orf=eu-madrid-3 ork=eu-dcc-dublin-1 pgc=us-newark-1
    phx=us-phoenix-1 pia=us-gov-chicago-1 qro=mx-queretaro-1 rba=me-alain-1 ric=us-gov-ashburn-1
    rkt=me-abudhabi-2 ruh=me-riyadh-1 scl=sa-santiago-1 shj=me-abudhabi-4 sin=ap-singapore-1
    sjc=us-sanjose-1 snn=eu-dcc-dublin-2 str=eu-frankfurt-2 syd=ap-sydney-1 tus=us-gov-phoenix-1
    ukb=ap-ibaraki-1 vap=sa-valparaiso-1 vcp=sa-vinhedo-1 vll=eu-madrid-2 vve=me-alrayyan-1
    wga=ap-dcc-canberra-1 xsp=ap-singapore-2 yny=ap-chuncheon-1 yul=ca-montreal-1
    yxj=us-ashburn-2 yyz=ca-toronto-1 zrh=eu-zurich-1
";

/// The region's name, whether `text` is its name or its code.
fn name(text: &str) -> String {
    let text = text.trim().to_ascii_lowercase();
    let mut pairs = CODES
        .split_whitespace()
        .filter_map(|pair| pair.split_once('='));
    pairs
        .find(|(code, _)| *code == text)
        .map_or(text.clone(), |(_, name)| name.to_owned())
}

/// The region's name, if it is fit to become part of a host name, to which signed requests go.
pub fn checked(text: &str) -> Result<String, AuthError> {
    let name = name(text);
    if name.contains('-') && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        Ok(name)
    } else {
        Err(AuthError::BadRegion(name))
    }
}

/// The domain of a tenancy's realm, which is the third field of its OCID.
pub fn domain(tenancy: &str) -> Result<String, AuthError> {
    let realm = tenancy
        .split('.')
        .nth(2)
        .and_then(|realm| realm.strip_prefix("oc")?.parse::<u8>().ok());
    Ok(match realm {
        Some(1) => "oraclecloud.com".to_owned(),
        Some(2 | 3) => "oraclegovcloud.com".to_owned(),
        Some(4) => "oraclegovcloud.uk".to_owned(),
        Some(19) => "oraclecloud.eu".to_owned(),
        Some(n @ (8..=10 | 14 | 15 | 20 | 21 | 23 | 24 | 26 | 29 | 35 | 42 | 51 | 52)) => {
            format!("oraclecloud{n}.com")
        }
        _ => return Err(AuthError::UnknownRealm(tenancy.to_owned())),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tenancy_gives_the_realm() {
        assert_eq!(domain("ocid1.tenancy.oc1..a").unwrap(), "oraclecloud.com");
        assert_eq!(domain("ocid1.tenancy.oc19..a").unwrap(), "oraclecloud.eu");
        assert_eq!(
            domain("ocid1.tenancy.oc20..a").unwrap(),
            "oraclecloud20.com"
        );
        assert!(domain("ocid1.tenancy.oc99..a").is_err());
    }
}
