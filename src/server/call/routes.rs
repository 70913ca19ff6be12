//! The tonic services behind the pipeline.

use std::convert::Infallible;

use http::{Request, Response};
use tonic::body::Body;
use tonic::codegen::BoxFuture;
use tonic_health::pb::health_server::HealthServer;
use tonic_health::server::{HealthReporter, HealthService};

use crate::rpc::{GameService, GameServiceServer, RulesService, RulesServiceServer, Service};

pub(in crate::server) type Answering = BoxFuture<Response<Body>, Infallible>;
type Route = Box<dyn Fn(Request<Body>) -> Answering + Send + Sync>;

pub(in crate::server) struct Routes {
    pub(in crate::server) rules: Route,
    games: Route,
    health: Route,
    reflection: Route,
    reflection_alpha: Route,
}

fn route(service: impl tower::Service<Request<Body>, Future = Answering> + Clone + Send + Sync + 'static) -> Route {
    Box::new(move |request| service.clone().call(request))
}

impl Routes {
    pub(in crate::server) fn new(
        rules: RulesService,
        games: GameService,
        health: HealthReporter,
    ) -> Result<Self, String> {
        let reflection = || {
            let schemas = [
                crate::proto::FILE_DESCRIPTOR_SET,
                tonic_health::pb::FILE_DESCRIPTOR_SET,
                tonic_types::pb::FILE_DESCRIPTOR_SET,
                tonic_reflection::pb::v1::FILE_DESCRIPTOR_SET,
                tonic_reflection::pb::v1alpha::FILE_DESCRIPTOR_SET,
            ];
            let builder = tonic_reflection::server::Builder::configure().include_reflection_service(false);
            schemas.into_iter().fold(builder, |builder, schema| builder.register_encoded_file_descriptor_set(schema))
        };
        let unreadable = |error| format!("cannot read the built-in schema: {error}");
        Ok(Self {
            rules: route(RulesServiceServer::new(rules)),
            games: route(GameServiceServer::new(games)),
            health: route(HealthServer::new(HealthService::from_health_reporter(health))),
            reflection: route(reflection().build_v1().map_err(unreadable)?),
            reflection_alpha: route(reflection().build_v1alpha().map_err(unreadable)?),
        })
    }

    pub(in crate::server) fn call(&self, service: Service, request: Request<Body>) -> Answering {
        let route = match service {
            Service::Rules => &self.rules,
            Service::Games => &self.games,
            Service::Health => &self.health,
            Service::Reflection => &self.reflection,
            Service::ReflectionAlpha => &self.reflection_alpha,
        };
        route(request)
    }
}
