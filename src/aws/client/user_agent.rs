//! Names mountlink in each request, in place of the SDK's description of itself.
//!
//! CloudTrail then shows who made a call. It also spares each call the making and signing of four headers, two of which
//! only serve the SDK's own retries, which are off.

use aws_runtime::invocation_id::InvocationIdInterceptor;
use aws_runtime::request_info::RequestInfoInterceptor;
use aws_runtime::user_agent::UserAgentInterceptor;
use aws_sdk_ec2::config::interceptors::{
    BeforeSerializationInterceptorContextRef, BeforeTransmitInterceptorContextMut,
};
use aws_sdk_ec2::config::{ConfigBag, Intercept, RuntimeComponents};
use aws_smithy_runtime_api::client::interceptors::disable_interceptor;

use crate::support::{Error, USER_AGENT};

#[derive(Debug)]
pub struct OwnUserAgent;

impl Intercept for OwnUserAgent {
    fn name(&self) -> &'static str {
        "OwnUserAgent"
    }

    fn read_before_execution(
        &self,
        _: &BeforeSerializationInterceptorContextRef<'_>,
        bag: &mut ConfigBag,
    ) -> Result<(), Error> {
        bag.interceptor_state()
            .store_put(disable_interceptor::<UserAgentInterceptor>("replaced"))
            .store_put(disable_interceptor::<InvocationIdInterceptor>("no retries"))
            .store_put(disable_interceptor::<RequestInfoInterceptor>("no retries"));
        Ok(())
    }

    fn modify_before_transmit(
        &self,
        context: &mut BeforeTransmitInterceptorContextMut<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), Error> {
        context
            .request_mut()
            .headers_mut()
            .insert("user-agent", USER_AGENT);
        Ok(())
    }
}
