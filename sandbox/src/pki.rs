//! A certificate authority that lives as long as the sandbox.

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CertifiedKey, DnType, IsCa, KeyPair,
    KeyUsagePurpose,
};

pub(crate) struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new() -> Result<Self, rcgen::Error> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "cfn-eks sandbox");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        Ok(Self(CertifiedIssuer::self_signed(params, KeyPair::generate()?)?))
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// A server certificate for 127.0.0.1 and these hosts.
    pub fn issue(&self, hosts: &[&str]) -> Result<CertifiedKey<KeyPair>, rcgen::Error> {
        let signing_key = KeyPair::generate()?;
        let cert = CertificateParams::new(
            ["127.0.0.1"].iter().chain(hosts).map(ToString::to_string).collect::<Vec<_>>(),
        )?
        .signed_by(&signing_key, &self.0)?;
        Ok(CertifiedKey { cert, signing_key })
    }
}
