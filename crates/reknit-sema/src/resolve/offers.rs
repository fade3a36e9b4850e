//! The resolver's [notes for an editor](crate::editor).

use reknit_ir::Scalar;
use reknit_syntax::ast::{Name, Symbol};

use super::{Definition, Namespace, Resolver, Scope};
use crate::built_ins::BuiltIn;
use crate::editor::{CURSOR, Offers, Subject};

impl Resolver<'_, '_> {
    #[inline]
    pub(super) fn mention(&mut self, name: Name, definition: Definition) {
        if self.names.notes.is_some()
            && let Some(subject) = self.names.subject(definition)
        {
            self.mention_subject(name, subject);
        }
    }

    pub(super) fn mention_subject(&mut self, name: Name, subject: Subject) {
        if let Some(notes) = &mut self.names.notes {
            notes.mention(name, subject);
        }
    }

    /// If a name that is not found is the cursor, offers all that is in scope. `wanted` is its namespace.
    pub(super) fn offer_in_scope(&mut self, wanted: Namespace, cursor: Name) {
        // A type may begin an expression too, as in `Pair::new()`.
        let namespaces: &[Namespace] = match wanted {
            Namespace::Type => &[Namespace::Type],
            Namespace::Kernel => &[Namespace::Kernel, Namespace::Type],
            Namespace::Value | Namespace::Function => {
                &[Namespace::Value, Namespace::Function, Namespace::Type]
            }
        };
        let Some(mut names) = self
            .found_by(cursor, namespaces, |this, namespace, name| this.look_up(namespace, name))
        else {
            return;
        };
        names.extend(Scalar::ALL.map(|scalar| (scalar.name().into(), Subject::Scalar(scalar))));
        let allows_keywords = namespaces.contains(&Namespace::Value);
        if allows_keywords {
            let built_ins = BuiltIn::names()
                .filter_map(|name| Some((name.into(), Subject::BuiltIn(BuiltIn::named(name)?))));
            names.extend(built_ins);
        }
        self.offer(Offers { names, allows_keywords });
    }

    /// The same for `module::name`, which is written in the scope `from`.
    pub(super) fn offer_members(&mut self, module: Scope, from: Scope, cursor: Name) {
        let names = self.found_by(cursor, &Namespace::ALL, |this, namespace, name| {
            let found = this.find(module, namespace, name)?;
            this.names.scopes.is_visible(found.visibility, module, from).then_some(found.definition)
        });
        if let Some(names) = names {
            self.offer(Offers { names, allows_keywords: false });
        }
    }

    /// Tries each word of the program in the cursor's place. It gives nothing for any other name.
    fn found_by(
        &mut self,
        cursor: Name,
        namespaces: &[Namespace],
        look_up: impl Fn(&mut Self, Namespace, Name) -> Option<Definition>,
    ) -> Option<Vec<(String, Subject)>> {
        if self.names.notes.is_none() || self.ast.text(cursor) != CURSOR {
            return None;
        }
        let mut names = Vec::new();
        for (symbol, &text) in
            self.ast.symbols.iter().filter(|&(symbol, _)| symbol != Symbol::UNDERSCORE)
        {
            for &namespace in namespaces {
                let found = look_up(self, namespace, Name { symbol, ..cursor });
                names.extend(
                    found
                        .and_then(|found| self.names.subject(found))
                        .map(|subject| (text.into(), subject)),
                );
            }
        }
        Some(names)
    }

    fn offer(&mut self, offers: Offers) {
        if let Some(notes) = &mut self.names.notes {
            notes.offers = Some(offers);
        }
    }
}
