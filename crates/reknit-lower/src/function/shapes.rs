//! Splits a [bundle](super::bundles) into a [`Shape`] and values, and puts it together again.
//!
//! That is how a reference passes to a callee, stays in a variable that changes, or meets others where paths
//! join. In the last two cases one shape must serve several references, so they must lead into one variable.
//! If they take different routes through its fields, the place becomes a *choice*: a number says which route
//! it is, and each access branches on that.

use reknit_ir::{Args, Block, Prim, Terminator, Type, TypeData, Value, Var};
use reknit_sema::Local;
use reknit_syntax::Diagnostic;

use super::Lowerer;
use super::bundles::{Bundle, Reference};
use super::places::{Place, Root};
use super::slices::Window;
use crate::version::{Referent, Route, Shape, Step};

/// How many routes a reference in a variable that changes may have to choose from.
const MOST_ROUTES: usize = 64;

/// How many members are looked at to find those.
const MOST_VISITED: usize = 10_000;

/// The root of a place that is one of several in a variable.
#[derive(Clone)]
pub(crate) struct Choice {
    pub var: Var,
    /// The position among the `paths` of the one that is meant.
    pub selector: Value,
    pub paths: Vec<Args>,
}

impl Lowerer<'_, '_> {
    /// The variable in memory that a root is, or chooses in.
    pub(crate) fn variable_of(&self, root: Root) -> Option<Var> {
        match root {
            Root::Memory(var) => Some(var),
            Root::Choice(choice) => Some(self.choices[choice as usize].var),
            Root::Slot(_) | Root::Value(_) => None,
        }
    }

    /// The whole paths that a place in memory may have.
    fn paths_of(&self, place: &Place) -> Vec<Args> {
        let Root::Choice(choice) = place.root else { return vec![place.path.clone()] };
        let starts = self.choices[choice as usize].paths.iter();
        starts.map(|start| start.iter().chain(&place.path).copied().collect()).collect()
    }

    /// Adds the code of `access` for each place that a choice may be, and gives its result of type `ty`.
    pub(crate) fn for_each_choice(
        &mut self,
        choice: u32,
        place: &Place,
        ty: Type,
        access: impl Fn(&mut Self, &Place) -> Value,
    ) -> Value {
        let Choice { var, selector, .. } = self.choices[choice as usize];
        let join = self.new_block();
        let result = (ty != Type::UNIT).then(|| self.ir.function.add_param(join, ty, self.ir.span));
        let paths = self.paths_of(place);
        for (position, path) in paths.iter().enumerate() {
            let mut otherwise = join;
            if position + 1 < paths.len() {
                otherwise = self.new_block();
                let number = self.u32(position as u32);
                let is_chosen = self.ir.prim(Prim::Eq, &[selector, number]);
                self.stay_if(is_chosen, otherwise);
            }
            let value =
                access(self, &Place { root: Root::Memory(var), path: path.clone(), ..*place });
            self.ir.jump(join, result.map(|_| value).as_slice());
            self.ir.move_to(otherwise);
        }
        result.unwrap_or(self.unit)
    }

    fn route_of(&self, var: Var, path: &[Value]) -> Route {
        let mut ty = self.shared.vars[var].ty;
        let mut route = Route::new();
        for &index in path {
            route.push(match self.known_member(ty, index) {
                Some(field) if matches!(self.ir.types[ty], TypeData::Struct(..)) => {
                    Step::Field(field)
                }
                _ => Step::Index,
            });
            ty = self.member_type(ty, index);
        }
        route
    }

    fn end_of_route(&self, var: Var, route: &Route) -> Type {
        route.iter().fold(self.shared.vars[var].ty, |ty, &step| {
            let member = if let Step::Field(field) = step { field } else { 0 };
            self.ir.types.member(ty, member).expect("a route follows its variable's type")
        })
    }

    pub(crate) fn shape_of(&self, bundle: &Bundle) -> Shape {
        match bundle {
            Bundle::Data(place) => match self.variable_of(place.root) {
                Some(var) => {
                    let routes =
                        self.paths_of(place).iter().map(|path| self.route_of(var, path)).collect();
                    Shape::Memory(Referent { var, routes, is_sub_slice: place.window.is_some() })
                }
                None => Shape::Value(place.ty),
            },
            Bundle::State(place) => {
                Shape::State(Box::new(self.shape_of(&Bundle::Data(place.clone()))))
            }
            Bundle::Reference(reference) => Shape::Reference {
                access: reference.access,
                to: Box::new(self.shape_of(&reference.to)),
            },
            Bundle::Changing { shape, .. } => shape.clone(),
            Bundle::Group(members) => {
                Shape::Group(members.iter().map(|member| self.shape_of(member)).collect())
            }
            Bundle::Never => Shape::Value(Type::UNIT),
        }
    }

    /// A shape that serves every reference of this one's type into this one's variable.
    pub(crate) fn widest_shape(&self, reference: &Bundle) -> Shape {
        let mut shape = self.shape_of(reference);
        let Shape::Reference { access, to } = &mut shape else { return shape };
        let Shape::Memory(referent) = &mut **to else { return shape };
        let types = &*self.ir.types;
        let element = |ty: Type| {
            let is_array = types.has_array(ty) && !matches!(types[ty], TypeData::Struct(..));
            is_array.then(|| types.member(ty, 0))
        };
        let own = self.end_of_route(referent.var, &referent.routes[0]);
        referent.is_sub_slice = access.is_slice;

        let mut work = vec![(self.shared.vars[referent.var].ty, Route::new())];
        let mut visited = 0;
        while visited < MOST_VISITED
            && referent.routes.len() < MOST_ROUTES
            && let Some((ty, route)) = work.pop()
        {
            visited += 1;
            let fits = if access.is_slice { element(ty) == element(own) } else { ty == own };
            if fits && !referent.routes.contains(&route) {
                referent.routes.push(route.clone());
            }
            let steps: Vec<(Step, u32)> = match &types[ty] {
                TypeData::Struct(_, fields) => (0..fields.len() as u32)
                    .rev()
                    .map(|field| (Step::Field(field), field))
                    .collect(),
                _ => vec![(Step::Index, 0)],
            };
            for (step, member) in steps {
                work.extend(
                    types
                        .member(ty, member)
                        .map(|inner| (inner, route.iter().copied().chain([step]).collect())),
                );
            }
        }
        shape
    }

    /// A shape that serves two bundles of one type. It reports references into two variables, of which
    /// `variables` are those that the outermost were taken to.
    pub(crate) fn merged_shape(
        &mut self,
        a: &Shape,
        b: &Shape,
        variables: [Option<Local>; 2],
    ) -> Option<Shape> {
        let are_two = matches!(variables, [Some(a), Some(b)] if a != b);
        match (a, b) {
            (Shape::Value(_), Shape::Value(_)) if !are_two => return Some(a.clone()),
            (Shape::Memory(a), Shape::Memory(b)) if a.var == b.var => {
                let mut merged = a.clone();
                merged
                    .routes
                    .extend(b.routes.iter().filter(|route| !a.routes.contains(route)).cloned());
                // Arrays of two lengths can meet only as slices.
                let [a_end, b_end] =
                    [a, b].map(|referent| self.end_of_route(referent.var, &referent.routes[0]));
                merged.is_sub_slice |= b.is_sub_slice || a_end != b_end;
                return Some(Shape::Memory(merged));
            }
            (Shape::State(a), Shape::State(b)) => {
                return Some(Shape::State(Box::new(self.merged_shape(a, b, [None; 2])?)));
            }
            (Shape::Reference { access, to: a }, Shape::Reference { to: b, .. }) => {
                return Some(Shape::Reference {
                    access: *access,
                    to: Box::new(self.merged_shape(a, b, variables)?),
                });
            }
            (Shape::Group(a), Shape::Group(b)) => {
                return a
                    .iter()
                    .zip(b)
                    .map(|(a, b)| self.merged_shape(a, b, [None; 2]))
                    .collect::<Option<_>>()
                    .map(Shape::Group);
            }
            _ => {}
        }
        let mut error = Diagnostic::error(self.ir.span, "this reference may lead into two variables")
            .note("the variable that a reference leads into must be known at compile time; only the place in it may vary")
            .help("choose between the values, or do the work in each branch");
        for (shape, variable) in [a, b].into_iter().zip(variables) {
            let declared = match shape {
                Shape::Memory(referent) => Some(self.shared.vars[referent.var].span),
                _ => variable.map(|local| self.program.locals[local].name.span),
            };
            if let Some(declared) = declared {
                error = error.also(declared, "this is one of them");
            }
        }
        self.fail(error);
        None
    }

    /// Tells whether a variable's shape needs no widening to be `merged`, and reports it if it does.
    pub(crate) fn require_same(&mut self, merged: &Shape, own: &Shape) -> bool {
        if merged != own {
            let note = format!("the limit is {MOST_ROUTES} fields of its type in one variable");
            self.fail(
                Diagnostic::error(self.ir.span, "this reference may lead to too many places")
                    .note(note),
            );
        }
        merged == own
    }

    /// Adds the values of a bundle, for a shape that serves it.
    pub(crate) fn disassemble(&mut self, bundle: Bundle, shape: &Shape, values: &mut Args) {
        match (bundle, shape) {
            (bundle @ Bundle::Changing { .. }, _) => {
                let reference = self.snapshot(bundle);
                self.disassemble(reference, shape, values);
            }
            (Bundle::Reference(reference), Shape::Reference { to, .. }) => {
                self.disassemble(reference.to, to, values)
            }
            (Bundle::State(place), Shape::State(inner)) => {
                self.disassemble(Bundle::Data(place), inner, values)
            }
            (Bundle::Group(members), Shape::Group(shapes)) => {
                for (member, shape) in members.into_iter().zip(shapes) {
                    self.disassemble(member, shape, values);
                }
            }
            (_, Shape::Value(Type::UNIT)) => {}
            (Bundle::Data(place), Shape::Value(_)) => values.push(self.read(&place)),
            (Bundle::Data(place), Shape::Memory(referent)) => {
                self.disassemble_place(&place, referent, values)
            }
            // No lane gets here, or it goes on with zeros after `unreachable!`.
            _ => {
                self.assemble(shape, &mut |this, ty| {
                    values.push(this.zero(ty));
                    values[values.len() - 1]
                });
            }
        }
    }

    fn disassemble_place(&mut self, place: &Place, referent: &Referent, values: &mut Args) {
        let paths = self.paths_of(place);
        let routes: Vec<Route> =
            paths.iter().map(|path| self.route_of(referent.var, path)).collect();
        if referent.routes.len() > 1 {
            // The place's own routes may have other numbers in this shape.
            let number_of = |route: &Route| {
                referent.routes.iter().position(|each| each == route).unwrap_or(0) as u32
            };
            let mut selector = self.u32(number_of(&routes[0]));
            if let Root::Choice(choice) = place.root {
                for (position, route) in routes.iter().enumerate().skip(1) {
                    let (own, number) = (self.u32(position as u32), self.u32(number_of(route)));
                    let is_chosen =
                        self.ir.prim(Prim::Eq, &[self.choices[choice as usize].selector, own]);
                    selector = self.ir.prim(Prim::Select, &[selector, number, is_chosen]);
                }
            }
            values.push(selector);
        }
        for route in &referent.routes {
            let path = routes.iter().position(|own| own == route).map(|position| &paths[position]);
            for depth in (0..route.len()).filter(|&depth| route[depth] == Step::Index) {
                let index = path.map_or_else(|| self.u32(0), |path| path[depth]);
                values.push(self.ir.convert(index, Type::U32));
            }
        }
        if referent.is_sub_slice {
            let start = place.window.map_or_else(|| self.u32(0), |window| window.start);
            values.extend([start, self.len(place)]);
        }
    }

    /// The bundle with a shape. `next` gives its values one by one, and is told each one's type.
    pub(crate) fn assemble(
        &mut self,
        shape: &Shape,
        next: &mut dyn FnMut(&mut Self, Type) -> Value,
    ) -> Bundle {
        match shape {
            &Shape::Value(ty) => {
                let value = if ty == Type::UNIT { self.unit } else { next(self, ty) };
                Bundle::Data(self.whole(value))
            }
            Shape::Memory(referent) => Bundle::Data(self.assemble_place(referent, next)),
            Shape::State(inner) => match self.assemble(inner, next) {
                Bundle::Data(place) => Bundle::State(place),
                other => other,
            },
            Shape::Reference { access, to } => Bundle::Reference(Box::new(Reference {
                access: *access,
                to: self.assemble(to, next),
                variable: None,
            })),
            Shape::Group(members) => {
                Bundle::Group(members.iter().map(|member| self.assemble(member, next)).collect())
            }
        }
    }

    fn assemble_place(
        &mut self,
        referent: &Referent,
        next: &mut dyn FnMut(&mut Self, Type) -> Value,
    ) -> Place {
        let selector = (referent.routes.len() > 1).then(|| next(self, Type::U32));
        let mut paths = Vec::new();
        for route in &referent.routes {
            let indices = route.iter().map(|&step| match step {
                Step::Field(field) => self.u32(field),
                Step::Index => next(self, Type::U32),
            });
            paths.push(indices.collect::<Args>());
        }
        let mut place = Place::new(
            Root::Memory(referent.var),
            self.end_of_route(referent.var, &referent.routes[0]),
        );
        match selector {
            None => place.path = paths.swap_remove(0),
            Some(selector) => {
                place.root = Root::Choice(self.choices.len() as u32);
                self.choices.push(Choice { var: referent.var, selector, paths });
            }
        }
        if referent.is_sub_slice {
            place.window = Some(Window {
                start: next(self, Type::U32),
                len: next(self, Type::U32),
                written_len: None,
            });
        }
        place
    }

    /// Merges the bundles that some blocks bring to a join. Each of those ends in a jump to it, which gets its
    /// arguments only now that the shape is known.
    pub(crate) fn merge_at(&mut self, join: Block, arrivals: Vec<(Block, Bundle)>) -> Bundle {
        let mut merged: Option<(Shape, Option<Local>)> = None;
        for (block, bundle) in
            arrivals.iter().filter(|(_, bundle)| !matches!(bundle, Bundle::Never))
        {
            let own = self.shape_of(bundle);
            let Some((shape, variable)) = &merged else {
                merged = Some((own, bundle.variable()));
                continue;
            };
            self.ir.span = self.ir.function.blocks[*block].span;
            let Some(wider) = self.merged_shape(shape, &own, [*variable, bundle.variable()]) else {
                return Bundle::Never;
            };
            merged = Some((wider, variable.or(bundle.variable())));
        }
        let Some((shape, variable)) = merged else { return Bundle::Never };
        for (block, bundle) in arrivals {
            // A block that nothing leads to may have been given another end since.
            if matches!(&self.ir.function.blocks[block].terminator, Terminator::Jump(edge) if edge.target == join)
            {
                self.ir.block = block;
                let mut values = Args::new();
                self.disassemble(bundle, &shape, &mut values);
                self.ir.jump(join, &values);
            }
        }
        self.ir.block = join;
        let mut bundle = self
            .assemble(&shape, &mut |this, ty| this.ir.function.add_param(join, ty, this.ir.span));
        if let Bundle::Reference(reference) = &mut bundle {
            reference.variable = variable;
        }
        bundle
    }
}
