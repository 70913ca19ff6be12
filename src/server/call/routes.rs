//! The tonic services at the end of the pipeline.

use std::convert::Infallible;

use http::{Request, Response};
use tonic::body::Body;
use tonic::codegen::BoxFuture;

use crate::rpc::Service;

pub(in crate::server) type Answering = BoxFuture<Response<Body>, Infallible>;
pub(in crate::server) type Route = Box<dyn Fn(Request<Body>) -> Answering + Send + Sync>;

pub(in crate::server) struct Routes {
    pub(in crate::server) rules: Route,
    pub(in crate::server) games: Route,
    pub(in crate::server) health: Route,
    pub(in crate::server) reflection: Route,
}

pub(in crate::server) fn route(
    service: impl tower::Service<Request<Body>, Future = Answering> + Clone + Send + Sync + 'static,
) -> Route {
    Box::new(move |request| service.clone().call(request))
}

impl Routes {
    pub(super) fn call(&self, service: Service, request: Request<Body>) -> Answering {
        let route = match service {
            Service::Rules => &self.rules,
            Service::Games => &self.games,
            Service::Health => &self.health,
            Service::Reflection => &self.reflection,
        };
        route(request)
    }
}
